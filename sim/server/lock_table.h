// Heavyweight locks: who holds each, and who is queued for it. Waiting is the caller's business.
#pragma once

#include <forward_list>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/engine/schedule.h"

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
  Lock& find(const std::string& table, uint32_t row);

  static bool holds(const Lock& lock, Claim claim);
  // Grants the claim or queues it, and says whether it was granted.
  bool request(Lock& lock, Claim claim);
  // These two return the threads whose place in the queue has changed.
  std::vector<ThreadId> withdraw(Lock& lock, ThreadId thread);
  std::vector<ThreadId> release(Lock& lock, Claim claim);

  [[nodiscard]] bool is_deadlocked(ThreadId thread) const;

 private:
  std::vector<ThreadId> grant_waiters(Lock& lock);

  struct Table {
    std::string name;
    Lock whole;
    std::unordered_map<uint32_t, Lock> rows;
  };

  std::forward_list<Table> tables_;
  std::map<ThreadId, const Lock*> awaited_;
};

}  // namespace waitlab::sim
