#include "sim/model/hook_chain.h"

#include "sim/model/process.h"

namespace waitlab::sim {

void HookChain::install(HookManner manner) {
  constexpr size_t kHooksMax = 4;
  if (!process_.cluster.has(WAITLAB_HAS_CHAINING) || hooks_.size() == kHooksMax) return;
  set_on(true);
  // It joins the list only afterwards, since a signal may wait in the meantime.
  std::list<Hook> added = {{this, manner, !subject_has_hooks_}};
  added.back().previous = process_.exchange_hooks({run<true>, run<false>, &added.back()});
  hooks_.splice(hooks_.end(), added);
}

void HookChain::remove() {
  if (hooks_.empty() || (hooks_.back().below_subject && subject_has_hooks_)) return;
  set_on(true);
  process_.exchange_hooks(hooks_.back().previous);
  hooks_.pop_back();
}

void HookChain::set_on(bool on) {
  if (on == is_on() || !process_.cluster.has(WAITLAB_HAS_CHAINING)) return;
  const waitlab_hooks previous = process_.exchange_hooks(switched_off_.value_or(waitlab_hooks{}));
  switched_off_ = on ? std::nullopt : std::optional(previous);
}

void HookChain::begin_edge() {
  for (Hook& hook : hooks_) hook.call_count = 0;
}

bool HookChain::was_each_called_once() const {
  return std::ranges::all_of(hooks_, [](const Hook& hook) { return hook.call_count == 1; });
}

void HookChain::unwind() {
  for (Hook& hook : hooks_) hook.running = false;
}

template <bool kIsBegin>
void HookChain::run(void* context, uint32_t event) {
  Hook& hook = *static_cast<Hook*>(context);
  hook.chain->process_.leave_subject();
  // Looked up each time, since the history may move.
  const auto call = [&]() -> Call& { return *hook.chain->process_.current_call(); };
  call().reentered_hook |= hook.running;
  if (hook.running || call().inside_another) return;
  hook.running = true;
  ++hook.call_count;
  const bool drops = hook.manner == (kIsBegin ? HookManner::kDropsBegin : HookManner::kDropsEnd);
  if (drops) {
    call().hooks_bypassed = true;
    hook.manner = HookManner::kPolite;
  }
  const waitlab_hooks next = drops ? waitlab_hooks{} : hook.previous;
  // An earlier hook runs outside the subject's timing: before its start, and after its end.
  const bool clock_was_read = call().read_clock;
  if (kIsBegin && hook.below_subject && clock_was_read) call().broke_chain = true;
  if (kIsBegin && next.begin != nullptr) next.begin(next.context, event);
  hook.chain->process_.leave_subject();
  hook.chain->misbehave(hook, kIsBegin);
  if (!kIsBegin && next.end != nullptr) next.end(next.context, event);
  hook.chain->process_.leave_subject();
  if (!kIsBegin && hook.below_subject && !clock_was_read) call().clock_is_late = true;
  hook.running = false;
}

void HookChain::misbehave(Hook& hook, bool is_begin) {
  if (hook.manner == HookManner::kClobbersErrno) errno = EBADF;
  if (hook.manner == HookManner::kWaits) {
    process_.wait_on_the_side(event_code("Extension", "Extension"));
  }
  // An error out of a signal handler or a lock wait would be the server's bug, not the subject's.
  if (process_.in_signal_handler || process_.is_visiting() ||
      hook.manner != (is_begin ? HookManner::kThrowsInBegin : HookManner::kThrowsInEnd)) {
    return;
  }
  hook.manner = HookManner::kPolite;
  process_.current_call()->hooks_bypassed = process_.current_call()->hook_threw = true;
  Engine::instance().remark("a chained hook throws an error");
  Engine::instance().jump_out(Process::kHookThrew);
}

}  // namespace waitlab::sim
