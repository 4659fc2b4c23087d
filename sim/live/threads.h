// The runtime's threads have fixed numbers, but a scenario numbers its actors first and the
// server's processes straight after them. Here are both numberings, which are permutations of each
// other.
#pragma once

#include "sim/live/runtime/channel.h"
#include "sim/scenario/scenario.h"

namespace waitlab::sim::live {

static_assert(kThreadsMax == kServerThreadsMax);

class ThreadMap {
 public:
  // REQUIRES: it has at most kClientsMax actors, and outlives this.
  explicit ThreadMap(const Scenario& scenario)
      : scenario_(scenario), actor_count_(static_cast<uint32_t>(scenario.actors.size())) {}

  [[nodiscard]] uint32_t slot_of(ThreadId thread) const {
    if (thread < actor_count_) return thread;
    // Connections that the scenario does not use come last.
    return thread >= kChecker ? thread - unused_count() : thread + kOwnCount;
  }
  [[nodiscard]] ThreadId thread_of(uint32_t slot) const {
    if (slot < actor_count_ || slot >= kThreadsMax) return slot;
    return slot < actor_count_ + kOwnCount ? slot + unused_count() : slot - kOwnCount;
  }
  [[nodiscard]] std::string name_of(ThreadId thread) const {
    return scenario_.slot_name(slot_of(thread));
  }

  [[nodiscard]] Schedule in_slots(Schedule schedule) const {
    return renumber(std::move(schedule), &ThreadMap::slot_of);
  }
  [[nodiscard]] Schedule in_threads(Schedule schedule) const {
    return renumber(std::move(schedule), &ThreadMap::thread_of);
  }

 private:
  static constexpr uint32_t kOwnCount = kThreadsMax - kChecker;

  [[nodiscard]] uint32_t unused_count() const { return kClientsMax - actor_count_; }
  [[nodiscard]] Schedule renumber(Schedule schedule,
                                  uint32_t (ThreadMap::*map)(uint32_t) const) const {
    for (Deviation& it : schedule) {
      it.thread = (this->*map)(it.thread);
      if (it.decision <= Decision::kResume) it.value = (this->*map)(it.value);
    }
    return schedule;
  }

  const Scenario& scenario_;
  uint32_t actor_count_;
};

}  // namespace waitlab::sim::live
