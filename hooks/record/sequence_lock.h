// Lets readers detect that the one writer changed something while they were copying it.
//
// The count is odd during a write. The writer never waits. Everything that the lock covers must be
// a platform::Shared, accessed relaxed:
//
//   writer: begin_write(); store...; end_write();
//   reader: ticket = begin_read(); load...; if (!unchanged_since(ticket)) discard the copy;
#pragma once

#include "hooks/record/platform.h"

namespace waitlab::record {

class SequenceLock {
 public:
  void begin_write() {
    // `| 1` and not `+ 1`: the previous writer may have died with the count odd.
    // Relaxed: the fence orders it.
    count_.store(count_.peek() | 1, std::memory_order_relaxed);
    // Release: a reader that sees any later store also sees that the count has moved.
    platform::fence(std::memory_order_release);
  }

  void end_write() {
    // Release: a reader that starts from this count sees the whole write.
    count_.store(count_.peek() + 1, std::memory_order_release);
  }

  [[nodiscard]] uint64_t begin_read() const {
    // Acquire: pairs with end_write().
    return count_.load(std::memory_order_acquire);
  }

  [[nodiscard]] bool unchanged_since(uint64_t ticket) const {
    // Acquire: pairs with the fence in begin_write(), through whichever store the copy saw.
    platform::fence(std::memory_order_acquire);
    // Relaxed: the fence orders it.
    return ticket % 2 == 0 && count_.load(std::memory_order_relaxed) == ticket;
  }

 private:
  platform::Shared<uint64_t> count_{};
};

}  // namespace waitlab::record
