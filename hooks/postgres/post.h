// What a process shows of itself that is in no ring: the wait that it is in now.
//
// Only the slot's process writes, and never waits. Anyone reads, without a lock. The wait's start
// is also its stamp: it is 0 while the other fields change, and no two waits of a slot share one.
#pragma once

#include <waitlab/record_kinds.h>

#include <algorithm>
#include <optional>

#include "hooks/record/platform.h"

namespace waitlab::postgres {

class alignas(64) Post {
 public:
  // ---- For the slot's process ----

  // `wait` is in flight, so its timestamp is its start. REQUIRES: no wait is shown.
  void show_wait(int32_t pid, const Record& wait) {
    // Release: a reader that sees any new field also sees that the old stamp is gone.
    platform::fence(std::memory_order_release);
    // Relaxed, the fields: the fence and the last store order them.
    pid_.store(pid, std::memory_order_relaxed);
    event_.store(wait.detail, std::memory_order_relaxed);
    scope_.store(static_cast<uint32_t>(wait.scope), std::memory_order_relaxed);
    link_.store(wait.link, std::memory_order_relaxed);
    // Release: a reader that sees this stamp sees the fields.
    start_ns_.store(wait.timestamp_ns, std::memory_order_release);
  }

  // Relaxed, these three: each word is read alone.
  void hide_wait() { start_ns_.store(0, std::memory_order_relaxed); }
  void show_level(uint32_t level) { level_.store(level, std::memory_order_relaxed); }
  void count_request() { requests_.store(requests_.peek() + 1, std::memory_order_relaxed); }

  // ---- For anyone ----

  // The wait that `pid` is in, as if it ended now.
  [[nodiscard]] std::optional<Record> wait_of(int32_t pid) const {
    // Acquire: pairs with the store that finished show_wait().
    const int64_t start_ns = start_ns_.load(std::memory_order_acquire);
    const int64_t now_ns = std::max(platform::now_ns(), start_ns);
    // Relaxed, here and for the second stamp: the first load and the fence order them.
    const bool is_owner = pid_.load(std::memory_order_relaxed) == pid;
    const Record wait = {.scope = static_cast<Scope>(scope_.load(std::memory_order_relaxed)),
                         .detail = event_.load(std::memory_order_relaxed),
                         .timestamp_ns = now_ns,
                         .value = now_ns - start_ns,
                         .link = link_.load(std::memory_order_relaxed)};
    // Acquire: pairs with the writer's fence, if any field was already the next wait's.
    platform::fence(std::memory_order_acquire);
    if (start_ns == 0 || !is_owner || start_ns_.load(std::memory_order_relaxed) != start_ns) {
      return std::nullopt;
    }
    return wait;
  }

  // Relaxed, both: each word is read alone.
  [[nodiscard]] bool is_capturing() const { return level_.load(std::memory_order_relaxed) != 0; }
  // The requests that this slot's processes have ended during recordings.
  [[nodiscard]] uint64_t request_count() const { return requests_.load(std::memory_order_relaxed); }

 private:
  platform::Shared<int64_t> start_ns_;
  platform::Shared<int64_t> link_;
  platform::Shared<uint64_t> requests_;
  platform::Shared<int32_t> pid_;
  platform::Shared<uint32_t> event_;
  platform::Shared<uint32_t> scope_;
  platform::Shared<uint32_t> level_;
};

}  // namespace waitlab::postgres
