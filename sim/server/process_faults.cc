// What goes wrong for a process: signals, death, bad clocks, refused memory and other people's
// hooks.
#include <cerrno>

#include "hooks/trace/event_classes.h"
#include "sim/server/process.h"

namespace waitlab::sim {
namespace {

constexpr uint32_t kHandlerEvent = event_code("IO", "ControlFileRead");
constexpr uint32_t kHookEvent = event_code("Extension", "Extension");
constexpr uint32_t kSubjectLockEvent = event_code("LWLock", "AddinShmemInit");
constexpr int64_t kSideWaitNs = 3'000;
constexpr int64_t kRewindNs = 5'000'000;
constexpr size_t kChainedHooksMax = 4;

}  // namespace

bool Process::strikes(Decision fault) {
  return (cluster_.faults & decision_bit(fault)) != 0 && cluster_.engine.fault(fault);
}

void Process::before_step() {
  if (cluster_.faults == 0) return;
  // PostgreSQL restarts if a process dies holding a lock, which would leave nothing to check.
  if (options_.mortal && !cluster_.engine.holds_lock() && cluster_.engine.is_protected() &&
      strikes(Decision::kKill)) {
    cluster_.engine.remark("is killed");
    cluster_.engine.jump_out(kKilled);
  }
  const Call* call = current_call();
  const bool has_started = call == nullptr || call->kind != CallKind::kStartProcess;
  if (!handling_signal_ && has_started && strikes(Decision::kSignal)) handle_signal();
}

void Process::handle_signal() {
  cluster_.engine.remark("a signal handler starts to wait");
  handling_signal_ = true;
  if (Call* call = current_call()) call->interrupted = true;
  const int saved_errno = errno;
  const Label saved_label = label;
  if (label.owner < kFirstRequest) label = {kBackground, Phase::kNone, Activity::kInterrupt};
  start_wait(kHandlerEvent);
  spend(kSideWaitNs);
  end_wait();
  label = saved_label;
  // Outside the timed pair nobody could put errno right, so there the handler behaves.
  errno = is_in_hook() ? ECHILD : saved_errno;
  handling_signal_ = false;
  cluster_.engine.remark("the handler returns");
}

int64_t Process::read_clock() {
  if (strikes(Decision::kRewind)) clock_offset_ns_ -= kRewindNs;
  if (!strikes(Decision::kStall)) last_reading_ns_ = now_ns() + clock_offset_ns_;
  if (Call* call = current_call()) {
    if (!call->read_clock) call->first_clock_ns = last_reading_ns_;
    call->last_clock_ns = last_reading_ns_;
    call->read_clock = true;
  }
  // Any library call may do this, even when it succeeds.
  if (is_in_hook()) errno = ENOSYS;
  return last_reading_ns_;
}

void Process::leave_fast_path(std::string_view what, Site site) {
  if (!is_in_hook()) return;
  cluster_.history.misconduct.push_back({Misconduct::Kind::kSlowPathInHook, slot(),
                                         std::string(what) + " in a hook, at " + site.text()});
}

bool Process::may_allocate() {
  if (!strikes(Decision::kRefuse)) return true;
  cluster_.engine.remark("the allocation is refused");
  if (Call* call = current_call()) call->refused_memory = true;
  return false;
}

// A contended LWLock is a timed wait like any other.
void Process::wait_for_lock(uint32_t id) {
  if (Call* call = current_call()) call->blocked = true;
  if (is_in_hook()) return cluster_.engine.wait_for_lock(id);
  start_wait(kSubjectLockEvent);
  cluster_.engine.wait_for_lock(id);
  end_wait();
}

void Process::subject_raised(const char* message, Site site) {
  cluster_.history.misconduct.push_back(
      {is_in_hook() ? Misconduct::Kind::kSlowPathInHook : Misconduct::Kind::kRaised, slot(),
       std::string("raises \"") + message + "\" at " + site.text()});
}

// ---- Chained hooks ----

void Process::install_hook(HookManner manner) {
  if (!cluster_.has(WAITLAB_HAS_CHAINING) || chained_hooks_.size() == kChainedHooksMax) return;
  switch_hooks(true);
  auto hook = std::make_unique<ChainedHook>(ChainedHook{this, manner, !subject_has_hooks_});
  hook->previous = exchange_hooks({
      .begin =
          [](void* it, uint32_t event) {
            run_chained_hook(*static_cast<ChainedHook*>(it), true, event);
          },
      .end = [](void* it,
                uint32_t event) { run_chained_hook(*static_cast<ChainedHook*>(it), false, event); },
      .context = hook.get(),
  });
  chained_hooks_.push_back(std::move(hook));
}

void Process::remove_hook() {
  if (chained_hooks_.empty()) return;
  if (chained_hooks_.back()->below_subject && subject_has_hooks_) return;
  switch_hooks(true);
  exchange_hooks(chained_hooks_.back()->previous);
  chained_hooks_.pop_back();
}

void Process::switch_hooks(bool on) {
  if (!cluster_.has(WAITLAB_HAS_CHAINING) || on != switched_off_hooks_.has_value()) return;
  if (on) {
    exchange_hooks(*switched_off_hooks_);
    switched_off_hooks_.reset();
  } else {
    switched_off_hooks_ = exchange_hooks({});
  }
}

void Process::run_chained_hook(ChainedHook& hook, bool is_begin, uint32_t event) {
  Process& self = *hook.process;
  if (hook.running) {
    self.current_call()->reentered_hook = true;
    return;
  }
  if (self.current_call()->inside_another) return;
  hook.running = true;
  ++hook.call_count;
  const bool drops = hook.manner == (is_begin ? HookManner::kDropsBegin : HookManner::kDropsEnd);
  if (drops) {
    self.current_call()->hooks_bypassed = true;
    hook.manner = HookManner::kPolite;
  }
  const waitlab_hooks next = drops ? waitlab_hooks{} : hook.previous;

  // An earlier hook runs outside the subject's timing: before its start, and after its end.
  const bool clock_was_read = self.current_call()->read_clock;
  if (is_begin && hook.below_subject && clock_was_read) self.current_call()->broke_chain = true;
  if (is_begin && next.begin != nullptr) next.begin(next.context, event);
  self.misbehave(hook, is_begin);
  if (!is_begin && next.end != nullptr) next.end(next.context, event);
  if (!is_begin && hook.below_subject && !clock_was_read) self.current_call()->clock_is_late = true;
  hook.running = false;
}

void Process::misbehave(ChainedHook& hook, bool is_begin) {
  if (hook.manner == HookManner::kClobbersErrno) errno = EBADF;
  if (hook.manner == HookManner::kWaits) {
    start_wait(kHookEvent);
    spend(kSideWaitNs);
    end_wait();
  }
  // An error out of a signal handler or a lock wait would be the server's bug, not the subject's.
  const bool may_throw = !handling_signal_ && !in_reader_call_;
  if (may_throw &&
      hook.manner == (is_begin ? HookManner::kThrowsInBegin : HookManner::kThrowsInEnd)) {
    hook.manner = HookManner::kPolite;
    current_call()->hooks_bypassed = true;
    current_call()->hook_threw = true;
    cluster_.engine.remark("a chained hook throws an error");
    cluster_.engine.jump_out(kHookThrew);
  }
}

}  // namespace waitlab::sim
