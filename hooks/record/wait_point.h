// The timed start/end pair that surrounds a wait. One per process.
//
// Only its own process and that process's signal handlers use it. It promises the caller that
// errno survives, and promises hooks that they are never re-entered: a wait that starts inside a
// hook is published but not timed. Hooks must not allocate, lock, wait or raise an error.
#pragma once

#include <waitlab/types.h>

#include <cerrno>

#include "hooks/record/platform.h"

namespace waitlab::record {

class WaitPoint {
 public:
  explicit WaitPoint(volatile uint32_t* wait_word) : wait_word_(wait_word) {}

  void start(uint32_t event) {
    *wait_word_ = event;
    if (hooks_.begin != nullptr) call_hook(hooks_.begin, event);
  }

  void end() {
    if (hooks_.end != nullptr) call_hook(hooks_.end, *wait_word_);
    *wait_word_ = 0;
  }

  // As start(), with `work` in place of the begin hook. Inside a hook it does nothing, and says so.
  template <typename Work>
  bool resume(uint32_t event, Work work) {
    if (hook_depth_ != 0) return false;
    *wait_word_ = event;
    guarded(work);
    return true;
  }

  // Installs `hooks` and returns the pair that they must chain to.
  waitlab_hooks exchange_hooks(waitlab_hooks hooks) {
    const waitlab_hooks previous = hooks_;
    guarded([&] {
      hooks_ = hooks;
      errno_ = &errno;
      // Edges go uncounted from here on, so no end may pair with an earlier start.
      if (hooks.begin == nullptr) ++edge_count_;
    });
    return previous;
  }

  // Error cleanup calls this, because an error that jumped out of a hook left the guard up.
  void recover() { hook_depth_ = 0; }

  // Counts the starts and ends that reached the hooks. An end belongs to a start only if it is the
  // very next edge; otherwise something between them hid the true end.
  [[nodiscard]] uint64_t edge_count() const { return edge_count_; }

  // Runs `work` with waits untimed, for code that changes what the hooks use.
  template <typename Work>
  void guarded(Work work) {
    const int outer_depth = hook_depth_;
    hook_depth_ = 1;
    platform::signal_fence();  // A handler sees the guard up before `work` changes anything,
    work();
    platform::signal_fence();  // and sees all of `work` before the guard comes down.
    hook_depth_ = outer_depth;
  }

 private:
  // Inline: a shared copy saves a wait site about 75 bytes, but costs each pair about 2 ns.
  [[gnu::always_inline]] void call_hook(void (*hook)(void*, uint32_t), uint32_t event) {
    if (hook_depth_ != 0) [[unlikely]] {
      return;
    }
    const int saved_errno = *errno_;
    guarded([&] {
      ++edge_count_;
      hook(hooks_.context, event);
    });
    *errno_ = saved_errno;
  }

  volatile uint32_t* wait_word_;
  waitlab_hooks hooks_{};
  uint64_t edge_count_ = 0;
  int hook_depth_ = 0;
  int* errno_ = nullptr;  // Finding it is a call into the C library, so that is done once.
};

}  // namespace waitlab::record
