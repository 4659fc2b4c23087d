#include "sim/search/post_mortem.h"

#include <execinfo.h>

#include "sim/engine/engine.h"

namespace waitlab::sim {

// It allocates, which a handler should not. At worst the steps are lost with the process.
[[gnu::noinline]] void PostMortem::write_down(size_t own_frame_count) {
  std::array<void*, 64> frames{};
  const auto count = static_cast<size_t>(backtrace(frames.data(), frames.size()));
  for (size_t i = own_frame_count; i < count; ++i)
    watched_->frames[watched_->frame_count++] = frames[i];

  const std::span<const AccountLine> account = Engine::instance().account();
  Parcel steps;
  for (const AccountLine& it : account.last(std::min(account.size(), kStepsKeptCount))) {
    steps.put(it.thread, it.step, it.remark.substr(0, 500), it.operation, it.value, it.failed,
              it.read_from, it.is_stale, it.newest);
  }
  watched_->size = steps.bytes.copy(watched_->steps.data(), watched_->steps.size());
}

void PostMortem::watch_this_process() {
  watched_ = &*remains_;
  void* frame = nullptr;
  backtrace(&frame, 1);  // The first call loads a library.
  // The subject may have used up its own.
  static std::array<char, 256 << 10> handler_stack;
  const stack_t stack = {.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);

  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  action.sa_handler = [](int signal) {
    write_down(3);  // That function, this one, and the kernel's way back.
    raise(signal);
  };
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, kHangSignal}) {
    sigaction(signal, &action, nullptr);
  }
  std::atexit([] { write_down(1); });
}

std::vector<AccountLine> PostMortem::last_steps() const {
  Parcel parcel;
  parcel.bytes.assign(remains_->steps.data(), remains_->size);
  std::vector<AccountLine> steps;
  while (!parcel.is_empty()) {
    AccountLine& it = steps.emplace_back();
    parcel.take(it.thread, it.step, it.remark, it.operation, it.value, it.failed, it.read_from,
                it.is_stale, it.newest);
  }
  return steps;
}

}  // namespace waitlab::sim
