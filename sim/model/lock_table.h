// Heavyweight locks: who holds each, and who is queued for it. Waiting is the caller's business.
//
// A table's lock passes straight to those that are next in line. A row's does not: the first in
// line awaits the holder's transaction and then looks again, so a newcomer can get in ahead.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "sim/engine/operation.h"

namespace waitlab::sim {

class LockTable {
 public:
  static constexpr uint32_t kWholeTable = UINT32_MAX;

  struct Claim {
    ThreadId thread;  // Or a number that stands for a prepared transaction.
    bool exclusive;
  };
  struct Lock {
    bool is_row = false;
    std::vector<Claim> holders;
    std::vector<Claim> queue;
    ThreadId first_awaits = kNoThread;  // Of a row: the holder that the first in line has found.
    uint32_t version = 0;               // Of a table's definition.
  };
  struct Held {
    Lock* lock;
    Claim claim;
  };
  // Those that must look at their lock again.
  using Woken = std::vector<ThreadId>;

  // The reference stays valid for the run.
  Lock& find(const std::string& table, uint32_t row = kWholeTable);

  [[nodiscard]] bool holds(const Lock& lock, Claim claim) const;
  // Grants the claim or queues it, and says whether it was granted.
  bool request(Lock& lock, Claim claim);
  // For the first in line for a row: takes it if it is free, and else notes whom it has to await.
  Woken try_row(Lock& lock);
  Woken withdraw(Lock& lock, ThreadId thread);
  Woken release(Held held);
  // A row is free for newcomers once its holder has aborted. Its line moves only at release().
  void give_up(Held held);
  // Puts them in the name of a new prepared transaction.
  void hand_over(std::span<Held> all);

  [[nodiscard]] bool is_deadlocked(ThreadId thread) const;
  // Two that share a lock both want it alone. The server sees that without waiting.
  [[nodiscard]] bool meets_rival_upgrade(const Lock& lock, Claim claim) const;

  // It stays so until the thread is among the Woken, or withdraws.
  void note_endless_wait(ThreadId thread) { endless_.insert(thread); }
  [[nodiscard]] bool waits_endlessly(ThreadId thread) const { return endless_.contains(thread); }

 private:
  void grant_first(Lock& lock);
  Woken move_line(Lock& lock);

  absl::node_hash_map<std::pair<std::string, uint32_t>, Lock> locks_;
  absl::flat_hash_map<ThreadId, const Lock*> awaited_;
  absl::flat_hash_set<ThreadId> endless_;
  ThreadId last_prepared_ = kNoThread;  // They count down, so as to meet no thread.
};

}  // namespace waitlab::sim
