#include "sim/model/process.h"

#include <bit>

#include "sim/model/fault.h"

namespace waitlab::sim {
namespace {

// Each call takes a little time, so that no two markers of a process share a timestamp.
constexpr int64_t kCallCostNs = 50;
constexpr int64_t kSideWaitNs = 3'000;
constexpr Operation kNoOperation;

#define WAITLAB_FAULT_ADDRESS(name, ...) &name##_fault,
constexpr std::array kModelFaults = {WAITLAB_MODEL_FAULTS(WAITLAB_FAULT_ADDRESS)};

}  // namespace

Process::Process(Cluster& the_cluster, Options options)
    : cluster(the_cluster),
      clock(options.start_ns),
      options_(options),
      subject_state_((cluster.subject.process_size + 8) / 8 * 8) {
  constexpr FaultSet kMoves = 1U << fault_named("sink") | 1U << fault_named("hoist");
  if ((cluster.scenario.settings.faults & kMoves) != 0) {
    const size_t size =
        std::min<size_t>(cluster.subject.traits.movable_size, subject_state_.size());
    private_stores = PrivateStores(std::span(subject_state_).first(size));
  }
  for (FaultSet left = cluster.scenario.settings.faults; left != 0; left &= left - 1) {
    const FaultId id = std::countr_zero(left);
    faults_by_occasion_[size_t(kModelFaults.at(id)->occasion)] |= 1U << id;
  }
  WAITLAB_CHECK(cluster.processes[slot()] == nullptr);
  owner_ = cluster.admit(slot(), options.pid);
  cluster.processes[slot()] = this;
  cluster.engine.set_observer(this);
}

Process::~Process() {
  cluster.engine.set_observer(nullptr);
  cluster.processes[slot()] = nullptr;
  if (!has_exited_) cluster.abandoned_states.push_back(std::move(subject_state_));
}

Sample Process::sample() const {
  return {slot(),
          pid(),
          options_.backend_type,
          wait_word_,
          wait_count_,
          state.reading,
          state.transaction != WAITLAB_NO_TRANSACTION,
          query_id};
}

void Process::await_cpu() {
  if (cluster.scenario.settings.cpu_quota.is_zero()) return;
  const auto held_ns = [&] {
    return cluster.quota.read().runnable_at(clock.now_ns()) - clock.now_ns();
  };
  while (held_ns() != 0) clock.sleep(held_ns());
}

// A jump may skip this frame when it is nested, so it then holds nothing that needs destroying.
template <typename What>
Call& Process::call(What what, absl::FunctionRef<void(void* state)> work) {
  cluster.spend_budget();
  if (call_ == kNoCall && !is_visiting_) cluster.mark(Operation::Kind::kEnterCall);
  if (!std::is_same_v<What, call::EndWait>) clock.spend(kCallCostNs);
  const size_t index = cluster.history.events.size();
  Call& entry = std::get<Call>(cluster.history.events.emplace_back());
  entry.what.emplace<What>(std::move(what));
  entry.slot = slot();
  entry.when.began = cluster.ticks.next(slot());
  entry.label = label;
  entry.first_clock_ns = entry.last_clock_ns = clock.shown_ns();
  entry.transaction = state.transaction;
  entry.nesting = nesting;
  entry.exiting = state.exiting;
  entry.in_worker = state.leader_pid != 0;
  entry.inside_another = call_ != kNoCall;
  entry.hooks_bypassed = !hooks.is_on();

  const size_t outer_call = std::exchange(call_, index);
  const uint32_t stale_before = cluster.engine.stale_load_count();
  if (outer_call == kNoCall) private_stores.begin_call();
  private_stores.pass_barrier();
  const int jump = cluster.engine.call_protected([&] {
    work(subject_state_.data());
    sim::leave_subject();
  });
  call_ = outer_call;
  Call& made = cluster.logged<Call>(index);
  made.saw_stale = cluster.engine.stale_load_count() != stale_before;
  if (jump != kKilled) made.when.returned = cluster.ticks.next(slot());
  if (jump != 0) rethrow(jump);
  if (outer_call == kNoCall && !is_visiting_) offer_faults(Occasion::kReturn, kNoOperation);
  private_stores.pass_barrier();
  return cluster.logged<Call>(index);
}

void Process::leave_subject() {
  sim::leave_subject();
  private_stores.pass_barrier();
}

void Process::visit(absl::FunctionRef<void()> work) {
  is_visiting_ = true;
  const int jump = cluster.engine.call_protected(work);
  is_visiting_ = false;
  if (jump != 0) rethrow(jump);
}

void Process::rethrow(int jump) {
  call_ = kNoCall;
  timed_depth_ = 0;
  in_signal_handler = false;
  hooks.unwind();
  cluster.has_lost_frames = true;
  if (jump != kKilled) throw HookError{};
  cluster.tenants[slot()].write().owner = {};
  throw ProcessKilled{};
}

// ---- The subject's functions ----

void Process::start(waitlab_level level) {
  const waitlab_process info = {slot(), owner_, options_.backend_type, &wait_word_, &state};
  call(call::StartProcess{owner_, options_.backend_type},
       [&](void* it) { cluster.subject.start_process(it, cluster.shared, &info); });
  if (level != WAITLAB_OFF) set_level(level);
}

void Process::exit() {
  hooks.set_on(true);
  call(call::Exit{}, cluster.subject.exit_process);
  cluster.engine.set_observer(nullptr);
  has_exited_ = true;
  cluster.tenants[slot()].write().owner = {};
}

void Process::die() {
  const Tick tick = cluster.ticks.next(slot());
  cluster.log(Call{.what = call::Die{}, .slot = slot(), .when = {tick, tick}});
}

void Process::set_level(waitlab_level level) {
  hooks.set_on(true);
  level_ = level;
  if (level != WAITLAB_OFF) hooks.note_subject_installed();
  call(call::SetLevel{level}, [&](void* it) { cluster.subject.set_level(it, level); });
}

void Process::safe_point() {
  if (cluster.subject.safe_point != nullptr) call(call::SafePoint{}, cluster.subject.safe_point);
}

void Process::flush() {
  call(call::Flush{}, [&](void* it) {
    if (cluster.subject.flush != nullptr) cluster.subject.flush(it);
  });
}

void Process::start_wait(uint32_t event) {
  ++wait_count_;
  for (const uint32_t untimed : cluster.scenario.settings.untimed) {
    if (untimed != event && untimed != (event | kAnyEvent)) continue;
    cluster.log(UntimedWait{event});
    in_untimed_wait_ = true;
    wait_word_ = event;
    return clock.spend(kCallCostNs);
  }
  timed_edge(call::StartWait{event}, event);
  if (call_ == kNoCall) cluster.engine.perform({.kind = Operation::Kind::kWait});
}

void Process::end_wait() {
  // A wait ends only when its process runs again.
  await_cpu();
  if (!std::exchange(in_untimed_wait_, false)) return timed_edge(call::EndWait{}, 0);
  wait_word_ = 0;
}

void Process::wait_on_the_side(uint32_t event) {
  start_wait(event);
  clock.spend(kSideWaitNs);
  end_wait();
}

template <typename What>
void Process::timed_edge(What what, uint32_t event) {
  const bool outermost = call_ == kNoCall;
  if (outermost) hooks.begin_edge();
  const int errno_before = errno == EINTR ? EINTR : errno_at_stake;
  const uint64_t wait_count_before = wait_count_;
  int errno_after = 0;
  Call& made = call(what, [&](void* it) {
    errno = errno_before;
    ++timed_depth_;
    std::is_same_v<What, call::StartWait> ? cluster.subject.start_wait(it, event)
                                          : cluster.subject.end_wait(it);
    --timed_depth_;
    errno_after = errno;
  });
  errno = errno_after;
  made.changed_errno = errno_after != errno_before;
  // A wait inside this call has published its own end since.
  const bool overwritten = wait_count_ != wait_count_before && wait_word_ == 0;
  made.wrong_wait_word = wait_word_ != event && !overwritten;
  made.broke_chain |= outermost && !made.hooks_bypassed && !hooks.was_each_called_once();
}

void Process::clean_up_after_error() {
  call(call::Recover{}, [&](void* it) {
    if (cluster.subject.recover != nullptr) cluster.subject.recover(it);
  });
  end_wait();
}

void Process::observe(const waitlab_signal& signal) {
  if (cluster.subject.observe == nullptr) return clock.spend(kCallCostNs);
  call(call::Observe{signal}, [&](void* it) { cluster.subject.observe(it, &signal); });
}

void Process::write_marker(const waitlab_record& marker) {
  if (cluster.subject.write_marker == nullptr) return;
  call(call::WriteMarker{marker}, [&](void* it) { cluster.subject.write_marker(it, &marker); });
}

void Process::end_session() {
  if (cluster.has(WAITLAB_HAS_SCOPES)) call(call::EndSession{}, cluster.subject.end_session);
}

waitlab_hooks Process::exchange_hooks(waitlab_hooks replacement) {
  waitlab_hooks previous{};
  call(call::ExchangeHooks{replacement.begin != nullptr},
       [&](void* it) { previous = cluster.subject.exchange_hooks(it, replacement); });
  return previous;
}

void Process::reset_own() {
  if (cluster.has(WAITLAB_HAS_RESETS)) call(call::ResetOwn{}, cluster.subject.reset_own);
}

void Process::count_io(uint32_t io, uint32_t operation_count, int64_t duration_ns) {
  if (!cluster.has(WAITLAB_HAS_IO)) return;
  call(call::CountIo{io, operation_count, duration_ns}, [&](void* it) {
    cluster.subject.count_io(it, io_kind(io), operation_count, static_cast<uint64_t>(duration_ns));
  });
}

void Process::flush_io(bool force) {
  if (!cluster.has(WAITLAB_HAS_IO)) return;
  waitlab_io_flush outcome{};
  Call& made = call(call::FlushIo{force, {}, cluster.ticks.begin(kNobody)},
                    [&](void* it) { outcome = cluster.subject.flush_io(it, force); });
  auto& flush = std::get<call::FlushIo>(made.what);
  flush.outcome = outcome;
  cluster.ticks.end(kNobody, flush.when);
}

// ---- What the subject asks of its process ----

bool Process::offer_each_fault(Occasion occasion, const Operation& operation) {
  bool struck = false;
  for (FaultSet left = faults_by_occasion_[size_t(occasion)]; left != 0;) {
    const FaultId id = std::bit_width(left) - 1;
    left ^= 1U << id;
    const Fault& fault = *kModelFaults.at(id);
    if ((fault.can_strike != nullptr && !fault.can_strike(*this)) ||
        !cluster.engine.strikes(operation, id)) {
      continue;
    }
    cluster.log(FaultStruck{slot(), id});
    fault.strike(*this);
    struck = true;
  }
  return struck;
}

void Process::before_step(const Operation& operation) {
  if (cluster.scenario.settings.faults == 0) return;
  // A barrier restrains the compiler before its own instruction runs, if it has one.
  if (is_compiler_barrier(operation)) {
    private_stores.pass_barrier();
  } else if (call_ != kNoCall) {
    offer_faults(Occasion::kBetweenBarriers, operation);
  }
  offer_faults(Occasion::kStep, operation);
}

int64_t Process::read_clock(const Operation& operation) {
  const bool lies = offer_faults(Occasion::kClockRead, operation);
  const int64_t reading_ns = clock.read();
  if (Call* call = current_call()) {
    if (!std::exchange(call->read_clock, true)) call->first_clock_ns = reading_ns;
    call->last_clock_ns = reading_ns;
    call->clock_lied |= lies;
  }
  // Any library call may do this, even when it succeeds.
  if (is_in_hook()) errno = ENOSYS;
  return reading_ns;
}

bool Process::may_allocate(const Operation& operation) {
  offer_faults(Occasion::kAllocation, operation);
  if (Call* call = current_call()) call->refused_memory |= refuses_allocation;
  return !std::exchange(refuses_allocation, false);
}

void Process::leave_fast_path(std::string_view what, Site site) {
  if (!is_in_hook()) return;
  cluster.log(
      Misconduct{"hook-is-quiet", slot(), std::string(what) + " in a hook, at " + site.text()});
}

// A contended LWLock is a timed wait like any other.
void Process::wait_for_lock(uint32_t id) {
  if (Call* call = current_call()) call->blocked = true;
  if (is_in_hook()) return cluster.engine.wait_for_lock(id);
  start_wait(event_code("LWLock", "AddinShmemInit"));
  cluster.engine.wait_for_lock(id);
  end_wait();
}

void Process::subject_raised(const char* message, Site site) {
  cluster.log(Misconduct{is_in_hook() ? "hook-is-quiet" : "no-error", slot(),
                         std::string("raises \"") + message + "\" at " + site.text()});
}

}  // namespace waitlab::sim
