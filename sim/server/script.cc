#include "sim/server/script.h"

#include <cerrno>

#include "sim/scenario/print.h"
#include "sim/server/reader.h"

namespace waitlab::sim {
namespace {

class Script {
 public:
  Script(Cluster& cluster, uint32_t slot)
      : cluster_(cluster), actor_(cluster.scenario.actors[slot]), slot_(slot) {}

  void run() {
    survive([&] { be_born(/*same_pid=*/false); });
    for (const Step& step : actor_.steps) {
      // Only a successor carries on after an exit or a death.
      if (!process_ && step.verb != Verb::kRestart) continue;
      if (cluster_.engine.keeps_account()) {
        cluster_.engine.remark(print_step(cluster_.scenario, Section::kProcess, step));
      }
      if (step.verb == Verb::kRestart || step.verb == Verb::kExit) {
        if (process_) survive([&] { process_->exit(); });
        bury();
        if (step.verb == Verb::kRestart) survive([&] { be_born(step.option == 1); });
      } else {
        survive([&] { perform(step); });
      }
    }
    // It stays alive, at rest, for the test-bed's last reads.
    if (process_) survive([&] { process_->flush(); });
  }

 private:
  // Handles errors and death as the server's outermost loop and the postmaster would.
  template <typename Work>
  void survive(Work work) {
    for (bool threw = false;; threw = true) {
      try {
        return threw ? process_->clean_up_after_error() : work();
      } catch (const HookError&) {
        continue;
      } catch (const ProcessKilled&) {
        process_->record_death();
        return bury();
      }
    }
  }

  void be_born(bool same_pid) {
    process_.emplace(cluster_, Process::Options{.slot = slot_,
                                                .backend_type = actor_.backend_type,
                                                .pid = same_pid ? last_pid_ : 0,
                                                .start_ns = last_now_ns_,
                                                .mortal = true});
    last_pid_ = process_->owner().pid;
    process_->start();
    const auto level = static_cast<waitlab_level>(cluster_.scenario.settings.capture);
    if (level != WAITLAB_OFF) process_->set_level(level);
  }

  void bury() {
    if (process_) last_now_ns_ = process_->now_ns();
    process_.reset();
  }

  void perform(const Step& step) {
    Process& process = *process_;
    switch (step.verb) {
      case Verb::kCapture: return process.set_level(static_cast<waitlab_level>(step.option));
      case Verb::kWait:
      case Verb::kRetry: return wait(step);
      case Verb::kStart: return process.start_wait(step.event);
      case Verb::kEnd: return process.end_wait();
      case Verb::kError: return process.clean_up_after_error();
      case Verb::kSleep: return process.sleep(cluster_.draw(step.duration));
      case Verb::kSafePoint: return process.safe_point();
      case Verb::kFlushWaits: return process.flush();
      case Verb::kMark: return mark(static_cast<Mark>(step.option));
      case Verb::kHook: return process.install_hook(static_cast<HookManner>(step.option));
      case Verb::kUnhook: return process.remove_hook();
      case Verb::kHooksOff: return process.switch_hooks(false);
      case Verb::kHooksOn: return process.switch_hooks(true);
      case Verb::kIo: return process.count_io(step.io, step.count, cluster_.draw(step.duration));
      case Verb::kFlushIo: return process.flush_io(step.option == 1);
      default: return read(step);
    }
  }

  void read(const Step& step) {
    Reader reader(cluster_, &*process_);
    switch (step.verb) {
      case Verb::kReadTrace: reader.read_trace(step.target, {}, step.count); return;
      case Verb::kPoll:
        cursors_.resize(cluster_.scenario.actors.size());
        cursors_[step.target] = reader.read_trace(step.target, cursors_[step.target], step.count);
        return;
      case Verb::kSweep: return reader.sweep();
      case Verb::kReadStatistics: return reader.read_statistics(step.target);
      case Verb::kReset: return reader.request_reset(step.target, step.option == 1);
      case Verb::kResetAll: return reader.request_reset_of_all();
      case Verb::kReadTotals: return reader.read_totals(step.target);
      case Verb::kResetTotals: return reader.reset_totals(step.target);
      case Verb::kReadIo: return reader.read_io(cluster_.scenario.actors[step.target].backend_type);
      default: return reader.reset_io();
    }
  }

  // A retry is a system call that fails with EINTR on all but its last try. Like real code, it
  // looks at errno only after the wait has ended.
  void wait(const Step& step) {
    for (uint32_t tries_left = step.times; tries_left > 0; --tries_left) {
      process_->start_wait(step.event);
      process_->spend(cluster_.draw(step.duration));
      const bool interrupted = step.verb == Verb::kRetry && tries_left > 1;
      errno = interrupted ? EINTR : 0;
      process_->end_wait();
      if (interrupted && errno != EINTR) return;
    }
  }

  void mark(Mark what) {
    ++query_id_;
    const auto signal = [&](waitlab_signal_kind kind, waitlab_frame frame) {
      process_->observe({.kind = kind, .frame = frame, .query_id = query_id_, .address = 64});
    };
    const auto pass_through = [&](waitlab_frame frame) {
      signal(WAITLAB_ENTER, frame);
      signal(WAITLAB_LEAVE, frame);
    };
    switch (what) {
      case Mark::kQuery: return signal(WAITLAB_ANALYZED, {});
      case Mark::kExecutor:
        pass_through(WAITLAB_EXECUTOR_START);
        return pass_through(WAITLAB_EXECUTOR_END);
      case Mark::kUtility: return pass_through(WAITLAB_UTILITY);
      case Mark::kCommit: return signal(WAITLAB_COMMITTED, {});
      case Mark::kPrepare: return signal(WAITLAB_PREPARED, {});
      case Mark::kAbort: return signal(WAITLAB_ABORTED, {});
    }
  }

  Cluster& cluster_;
  const Actor& actor_;
  const uint32_t slot_;
  std::optional<Process> process_;
  int32_t last_pid_ = 0;
  int64_t last_now_ns_ = 0;
  int64_t query_id_ = 0;
  std::vector<waitlab_cursor> cursors_;  // By the slot that is being polled.
};

}  // namespace

void run_script(Cluster& cluster, uint32_t slot) { Script(cluster, slot).run(); }

}  // namespace waitlab::sim
