// Finds the loops that only wait: a thread is back at the same access in the very same state, and
// has changed nothing in between. Any execution with such a round ends as one without it does.
//
// The state is the thread's stack, its registers and its private bytes, so a loop that counts its
// tries is never taken for one. Garbage on the stack can hide a spin, but cannot invent one.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sim/engine/operation.h"

namespace waitlab::sim {

class SpinWatch {
 public:
  struct Look {
    Operation access;
    std::optional<uint64_t> state;  // Before it. Taken only once an access comes round again.
    uint64_t seen = 0;              // The value, or for a lock 0.
    bool may_differ = false;        // Next time, though nothing has changed.
  };

  // The thread has done something that lasts.
  void clear() {
    looks_.clear();
    round_ = std::nullopt;
    is_suspicious_ = false;
  }

  // Call these straight from the function that the subject called, since the frames of any
  // further one would hold the engine's own counters. `stack_top` is that of the thread.
  void before(const Operation& access, const void* stack_top, std::span<const std::byte> own_state);
  [[nodiscard]] bool is_suspicious() const { return is_suspicious_; }
  static void wipe_free_stack();

  // After each read, even one that before() was not told of.
  void note_seen(const Operation& access, uint64_t value, bool may_differ);

  // The round that brought the thread back to the access that it is about to make, if there is one.
  [[nodiscard]] std::span<const Look> round() const {
    if (!round_) return {};
    return std::span(looks_).first(looks_.size() - 1).subspan(*round_);
  }

 private:
  void compare(const Operation& access, const void* stack_top,
               std::span<const std::byte> own_state);

  std::vector<Look> looks_;
  std::optional<size_t> round_;
  bool is_suspicious_ = false;
};

}  // namespace waitlab::sim
