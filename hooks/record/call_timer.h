// Times waits in a server that has no wait hooks, from the blocking calls that it makes.
//
// The server stores an event in a word when a wait starts, and 0 when it ends. One wait may make
// several calls. So after each call the timer sets a spare bit in that word: the server's next
// store clears it, and a call that still finds it belongs to the same wait.
//
// Samplers must never see the bit. The server's word is therefore this object's own, and the wait
// point publishes the plain event for the length of each call.
#pragma once

#include "hooks/record/recorder.h"

namespace waitlab::record {

class CallTimer {
 public:
  static constexpr uint32_t kAlreadyCalled = 1U << 23;
  static_assert(canonical_event(kAlreadyCalled) == 0);

  // Where the server must store its events.
  uint32_t* server_word() { return &server_word_; }

  // False outside a wait, and for the calls of a signal handler that interrupts a timed one.
  [[nodiscard]] bool should_time() const { return word() != 0 && !in_call_; }

  // These two surround the call, and preserve errno. REQUIRES: should_time().
  void before_call(Recorder& recorder) {
    in_call_ = true;
    platform::signal_fence();  // A handler sees the flag before the recorder changes.
    const uint32_t event = word() & ~kAlreadyCalled;
    if (event == word() || !recorder.resume_wait(event)) recorder.wait_point().start(event);
  }

  void after_call(Recorder& recorder) {
    recorder.wait_point().end();
    // A handler may have ended the wait, and the bit alone would look like an event.
    if (word() != 0) word() = word() | kAlreadyCalled;
    platform::signal_fence();  // A handler sees the flag until the recorder has settled.
    in_call_ = false;
  }

  // Error cleanup calls this, because a handler may have jumped out of a call.
  void recover() { in_call_ = false; }

 private:
  [[nodiscard]] volatile uint32_t& word() const { return server_word_; }

  mutable uint32_t server_word_ = 0;
  bool in_call_ = false;
};

}  // namespace waitlab::record
