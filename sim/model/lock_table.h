// Heavyweight locks: who holds each, and who is queued for it. Waiting is the caller's business.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <string>
#include <vector>

#include "sim/engine/operation.h"

namespace waitlab::sim {

class LockTable {
 public:
  static constexpr uint32_t kWholeTable = UINT32_MAX;

  struct Claim {
    ThreadId thread;
    bool exclusive;
  };
  struct Lock {
    std::vector<Claim> holders;
    std::vector<Claim> queue;
    uint32_t version = 0;  // Of a table's definition.
  };

  // The reference stays valid for the run.
  Lock& find(const std::string& table, uint32_t row = kWholeTable) { return locks_[{table, row}]; }

  [[nodiscard]] bool holds(const Lock& lock, Claim claim) const;
  // Grants the claim or queues it, and says whether it was granted.
  bool request(Lock& lock, Claim claim);
  // These two return the threads whose place in the queue has changed.
  std::vector<ThreadId> withdraw(Lock& lock, ThreadId thread);
  std::vector<ThreadId> release(Lock& lock, Claim claim);

  [[nodiscard]] bool is_deadlocked(ThreadId thread) const;

  // By label. Each holds only the lock on its own transaction id, which nobody awaits.
  absl::flat_hash_set<std::string> prepared_transactions;

 private:
  std::vector<ThreadId> grant_waiters(Lock& lock);

  absl::node_hash_map<std::pair<std::string, uint32_t>, Lock> locks_;
  absl::flat_hash_map<ThreadId, const Lock*> awaited_;
};

}  // namespace waitlab::sim
