#include "sim/model/script.h"

#include <absl/cleanup/cleanup.h>

#include <cerrno>

#include "sim/model/reader.h"
#include "sim/scenario/print.h"
#include "sim/support/match.h"

namespace waitlab::sim {
namespace {

class Script {
 public:
  Script(Cluster& cluster, uint32_t slot)
      : cluster_(cluster), actor_(cluster.scenario.actors[slot]), slot_(slot) {}

  void run() {
    survive([&] { be_born(/*same_pid=*/false); });
    for (const ProcessStep& step : actor_.process_steps) {
      // Only a successor carries on after an exit or a death.
      if (!process_ && !is<process::Restart>(step)) continue;
      if (cluster_.engine.keeps_account())
        cluster_.engine.remark(print_step(cluster_.scenario, step));
      survive([&] { perform(step); });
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
        process_->die();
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
    last_pid_ = process_->pid();
    process_->start(static_cast<waitlab_level>(cluster_.scenario.settings.capture));
  }

  void leave() {
    if (process_) survive([&] { process_->exit(); });
    bury();
  }

  void bury() {
    if (process_) last_now_ns_ = process_->clock.now_ns();
    process_.reset();
  }

  void perform(const ProcessStep& step) {
    using namespace process;
    Process* const self = process_ ? &*process_ : nullptr;
    Reader reader(cluster_, self);
    // clang-format off
    match(step,
        [&](const Capture& it) { self->set_level(static_cast<waitlab_level>(it.choice)); },
        [&](const Wait& it) { wait(it, /*is_retry=*/false); },
        [&](const Retry& it) { wait({it.event, it.duration, it.times}, /*is_retry=*/true); },
        [&](const Start& it) { self->start_wait(it.event); },
        [&](const End&) { self->end_wait(); },
        [&](const Error&) { self->clean_up_after_error(); },
        [&](const Sleep& it) { self->clock.sleep(cluster_.draw(it.duration)); },
        [&](const SafePoint&) { self->safe_point(); },
        [&](const Flush&) { self->flush(); },
        [&](const Mark& it) { mark(it.choice); },
        [&](const Hook& it) { self->hooks.install(it.choice); },
        [&](const Unhook&) { self->hooks.remove(); },
        [&](const HooksOff&) { self->hooks.set_on(false); },
        [&](const HooksOn&) { self->hooks.set_on(true); },
        [&](const Restart& it) { leave(), be_born(/*same_pid=*/it.choice); },
        [&](const Exit&) { leave(); },
        [&](const ReadTrace& it) { reader.read_trace(it.actor, {}, it.count); },
        [&](const Poll& it) { poll(reader, it); },
        [&](const Sweep&) { reader.sweep(); },
        [&](const ReadStatistics& it) { reader.read_statistics(it.actor); },
        [&](const Reset& it) { reader.request_reset(it.actor, /*of_earliest=*/it.choice); },
        [&](const ResetAll&) { reader.request_reset_of_all(); },
        [&](const ReadTotals& it) { reader.read_totals(it.actor); },
        [&](const ResetTotals& it) { reader.reset_totals(it.actor); },
        [&](const Io& it) { count_io(it); },
        [&](const FlushIo& it) { self->flush_io(/*force=*/it.choice); },
        [&](const ReadIo& it) { reader.read_io(cluster_.scenario.actors[it.actor].backend_type); },
        [&](const ResetIo&) { reader.reset_io(); },
        [&](const Errno& it) { self->errno_at_stake = static_cast<int>(it.count); },
        [&](const QueryId& it) { next_query_id_ = static_cast<uint64_t>(*it.id); });
    // clang-format on
  }

  void poll(Reader& reader, const process::Poll& step) {
    cursors_.resize(cluster_.scenario.actors.size());
    waitlab_cursor& cursor = cursors_[step.actor];
    if (const auto* got = reader.read_trace(step.actor, cursor, step.count))
      cursor = got->read.next;
  }

  // A retry is a system call that fails with EINTR on all but its last try. Like real code, it
  // looks at errno only after the wait has ended.
  void wait(const process::Wait& step, bool is_retry) {
    for (uint32_t tries_left = step.times; tries_left > 0; --tries_left) {
      process_->start_wait(step.event);
      process_->clock.spend(cluster_.draw(step.duration));
      const bool interrupted = is_retry && tries_left > 1;
      errno = interrupted ? EINTR : 0;
      end_wait_after_leap(step.leap_ns);
      if (interrupted && errno != EINTR) return;
    }
  }

  // The clock comes back at once, so that no number of leaps makes it overflow.
  void end_wait_after_leap(int64_t leap_ns) {
    process_->clock.step(leap_ns);
    const absl::Cleanup comes_back = [&] { process_->clock.take_back(leap_ns); };
    process_->end_wait();
  }

  // The server reports no negative duration.
  void count_io(const process::Io& step) {
    const int64_t duration_ns = cluster_.draw(step.duration) + step.leap_ns;
    process_->count_io(step.io, step.count, std::max<int64_t>(duration_ns, 0));
  }

  void mark(Marker what) {
    const auto query_id = static_cast<int64_t>(next_query_id_++);
    const auto signal = [&](waitlab_signal_kind kind, waitlab_frame frame) {
      process_->observe({.kind = kind, .frame = frame, .query_id = query_id, .address = 64});
    };
    const auto pass_through = [&](waitlab_frame frame) {
      signal(WAITLAB_ENTER, frame);
      signal(WAITLAB_LEAVE, frame);
    };
    switch (what) {
      case Marker::kQuery: return signal(WAITLAB_ANALYZED, {});
      case Marker::kExecutor:
        pass_through(WAITLAB_EXECUTOR_START);
        return pass_through(WAITLAB_EXECUTOR_END);
      case Marker::kUtility: return pass_through(WAITLAB_UTILITY);
      case Marker::kCommit: return signal(WAITLAB_COMMITTED, {});
      case Marker::kPrepare: return signal(WAITLAB_PREPARED, {});
      case Marker::kAbort: return signal(WAITLAB_ABORTED, {});
    }
  }

  Cluster& cluster_;
  const Actor& actor_;
  const uint32_t slot_;
  std::optional<Process> process_;
  int32_t last_pid_ = 0;
  int64_t last_now_ns_ = 0;
  uint64_t next_query_id_ = 1;           // Unsigned, so that it may wrap.
  std::vector<waitlab_cursor> cursors_;  // By the slot that is being polled.
};

}  // namespace

void run_script(Cluster& cluster, uint32_t slot) { Script(cluster, slot).run(); }

}  // namespace waitlab::sim
