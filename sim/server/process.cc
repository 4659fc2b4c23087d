// A process's calls into the subject.
#include "sim/server/process.h"

#include <cerrno>

#include "sim/server/long_run.h"

namespace waitlab::sim {
namespace {

// Each call takes a little time, so that no two markers of a process share a timestamp.
constexpr int64_t kCallCostNs = 50;

}  // namespace

Process::Process(Cluster& cluster, Options options)
    : cluster_(cluster),
      options_(options),
      life_(cluster.history.lives.size()),
      owner_{options.pid != 0 ? options.pid : ++cluster.last_pid, cluster.tick()},
      subject_state_(std::make_unique<std::byte[]>(cluster.subject.process_size + 1)),
      own_now_ns_(options.start_ns) {
  cluster.history.lives.push_back({.slot = options.slot, .owner = owner_});
  cluster.engine.set_observer(this);
  if (cluster.long_run != nullptr) cluster.long_run->processes[slot()] = this;
}

Process::~Process() {
  cluster_.engine.set_observer(nullptr);
  if (cluster_.long_run != nullptr) cluster_.long_run->processes[slot()] = nullptr;
}

void Process::sleep(int64_t duration_ns) {
  const int64_t until_ns = now_ns() + duration_ns;
  while (cluster_.engine.now_ns() < until_ns) cluster_.engine.block_until(until_ns);
}

void Process::await_cpu() {
  while (cluster_.quota.runnable_at(now_ns()) != now_ns()) {
    sleep(cluster_.quota.runnable_at(now_ns()) - now_ns());
  }
}

// A long run has no faults and no chained hooks, so nothing jumps out but the end of the run.
template <typename Work>
void Process::call_unlogged(int64_t cost_ns, Work work) {
  cluster_.spend_budget();
  spend(cost_ns);
  cluster_.engine.call_protected(work);
}

// A jump may skip this frame when it is nested, so it holds nothing that needs destroying.
template <typename Work>
void Process::call(Call&& entry, Work work) {
  if (cluster_.long_run != nullptr) return call_unlogged(kCallCostNs, work);
  cluster_.spend_budget();
  if (entry.kind != CallKind::kEndWait) spend(kCallCostNs);
  entry.when.began = cluster_.tick();
  entry.first_clock_ns = entry.last_clock_ns = now_ns() + clock_offset_ns_;
  entry.label = label;
  entry.nesting = nesting;
  entry.transaction = state.transaction;
  entry.exiting = state.exiting;
  entry.in_worker = state.leader_pid != 0;
  entry.inside_another = current_call_ != kNoCall;
  entry.hooks_bypassed = switched_off_hooks_.has_value();

  std::vector<Call>& calls = cluster_.history.calls[slot()];
  const size_t outer_call = current_call_;
  const size_t index = current_call_ = calls.size();
  calls.push_back(entry);
  const int jump = cluster_.engine.call_protected(work);
  current_call_ = outer_call;
  if (jump != kKilled) calls[index].when.returned = cluster_.tick();
  rethrow(jump);
}

void Process::rethrow(int jump) {
  if (jump == 0) return;
  current_call_ = kNoCall;
  timed_depth_ = 0;
  handling_signal_ = false;
  for (const auto& hook : chained_hooks_) hook->running = false;
  if (jump == kKilled) throw ProcessKilled{};
  throw HookError{};
}

void Process::start() {
  cluster_.status[slot()] = owner_;
  const waitlab_process info = {slot(), owner_, options_.backend_type, &wait_word_, &state};
  call({.kind = CallKind::kStartProcess,
        .argument = static_cast<uint32_t>(owner_.pid),
        .amount = owner_.start_time,
        .count = options_.backend_type},
       [&] { cluster_.subject.start_process(subject_state(), cluster_.shared, &info); });
}

void Process::exit() {
  switch_hooks(true);
  call({.kind = CallKind::kExit}, [&] { cluster_.subject.exit_process(subject_state()); });
  cluster_.engine.set_observer(nullptr);
  cluster_.status[slot()] = {};
}

void Process::record_death() {
  const Tick tick = cluster_.tick();
  cluster_.history.calls[slot()].push_back({.kind = CallKind::kDied, .when = {tick, tick}});
  cluster_.status[slot()] = {};
}

void Process::set_level(waitlab_level level) {
  switch_hooks(true);
  level_ = level;
  subject_has_hooks_ = subject_has_hooks_ || level != WAITLAB_OFF;
  call({.kind = CallKind::kSetLevel, .argument = level},
       [&] { cluster_.subject.set_level(subject_state(), level); });
}

void Process::safe_point() {
  if (cluster_.subject.safe_point == nullptr) return;
  call({.kind = CallKind::kSafePoint}, [&] { cluster_.subject.safe_point(subject_state()); });
}

void Process::flush() {
  call({.kind = CallKind::kFlush}, [&] {
    if (cluster_.subject.flush != nullptr) cluster_.subject.flush(subject_state());
  });
}

void Process::start_wait(uint32_t event) {
  ++wait_count_;
  if (cluster_.long_run != nullptr) ++cluster_.long_run->wait_counts[event];
  if (cluster_.is_untimed(event)) {
    in_untimed_wait_ = true;
    wait_word_ = event;
    return spend(kCallCostNs);
  }
  if (cluster_.long_run != nullptr) {
    return call_unlogged(kCallCostNs, [&] { cluster_.subject.start_wait(subject_state(), event); });
  }
  timed_edge(CallKind::kStartWait, event);
  if (current_call_ == kNoCall) cluster_.engine.pass("waiting", {});
}

void Process::end_wait() {
  // A wait ends only when its process runs again.
  if (cluster_.quota.is_set()) await_cpu();
  if (in_untimed_wait_) {
    in_untimed_wait_ = false;
    wait_word_ = 0;
  } else if (cluster_.long_run != nullptr) {
    call_unlogged(0, [&] { cluster_.subject.end_wait(subject_state()); });
  } else {
    timed_edge(CallKind::kEndWait, 0);
  }
}

void Process::timed_edge(CallKind kind, uint32_t event) {
  const bool outermost = current_call_ == kNoCall;
  if (outermost) {
    for (const auto& hook : chained_hooks_) hook->call_count = 0;
  }
  // A value that nothing in the simulation sets, unless the caller has one of its own at stake.
  if (errno != EINTR) errno = EDOM;
  const int errno_before = errno;
  const size_t index = cluster_.history.calls[slot()].size();
  int errno_after = 0;
  call({.kind = kind, .argument = event}, [&] {
    errno = errno_before;
    ++timed_depth_;
    if (kind == CallKind::kStartWait) {
      cluster_.subject.start_wait(subject_state(), event);
    } else {
      cluster_.subject.end_wait(subject_state());
    }
    --timed_depth_;
    errno_after = errno;
  });
  errno = errno_after;

  Call& entry = call_at(index);
  entry.changed_errno = errno_after != errno_before;
  // A wait inside this call has published its own end since.
  const bool overwritten = cluster_.history.calls[slot()].size() != index + 1;
  entry.wrong_wait_word = wait_word_ != event && !(overwritten && wait_word_ == 0);
  if (!outermost || entry.hooks_bypassed) return;
  for (const auto& hook : chained_hooks_) entry.broke_chain |= hook->call_count != 1;
}

void Process::clean_up_after_error() {
  call({.kind = CallKind::kRecover}, [&] {
    if (cluster_.subject.recover != nullptr) cluster_.subject.recover(subject_state());
  });
  end_wait();
}

void Process::observe(const waitlab_signal& signal) {
  if (cluster_.subject.observe == nullptr) return spend(kCallCostNs);
  const auto work = [&] { cluster_.subject.observe(subject_state(), &signal); };
  if (cluster_.long_run != nullptr) return call_unlogged(kCallCostNs, work);
  call({.kind = CallKind::kObserve, .signal = signal}, work);
}

void Process::end_session() {
  if (!cluster_.has(WAITLAB_HAS_SCOPES)) return;
  call({.kind = CallKind::kEndSession}, [&] { cluster_.subject.end_session(subject_state()); });
}

void Process::reset_own() {
  if (!cluster_.has(WAITLAB_HAS_RESETS)) return;
  call({.kind = CallKind::kResetOwn}, [&] { cluster_.subject.reset_own(subject_state()); });
}

void Process::count_io(uint32_t io, uint32_t operation_count, int64_t duration_ns) {
  if (!cluster_.has(WAITLAB_HAS_IO)) return;
  call(
      {.kind = CallKind::kCountIo, .argument = io, .amount = duration_ns, .count = operation_count},
      [&] {
        cluster_.subject.count_io(subject_state(), io_kind(io), operation_count,
                                  static_cast<uint64_t>(duration_ns));
      });
}

void Process::flush_io(bool force) {
  if (!cluster_.has(WAITLAB_HAS_IO)) return;
  call({.kind = CallKind::kFlushIo, .argument = force ? 1U : 0U}, [&] {
    const waitlab_io_flush outcome = cluster_.subject.flush_io(subject_state(), force);
    if (Call* logged = current_call()) logged->count = outcome;
  });
}

waitlab_hooks Process::exchange_hooks(waitlab_hooks hooks) {
  waitlab_hooks previous{};
  call({.kind = CallKind::kExchangeHooks, .argument = hooks.begin != nullptr ? 1U : 0U},
       [&] { previous = cluster_.subject.exchange_hooks(subject_state(), hooks); });
  return previous;
}

}  // namespace waitlab::sim
