// The heavyweight locks that one backend's transaction holds, and its waits for them.
#pragma once

#include "sim/model/backend_part.h"

namespace waitlab::sim {

class HeldLocks : BackendPart {
 public:
  using BackendPart::BackendPart;

  void lock_table_of(const Statement& statement, bool exclusive);
  void lock_rows(const action::LockRow& rows);
  void truncate(const Statement& vacuum, const action::Truncate& truncation);

  [[nodiscard]] size_t count() const { return held_.size(); }
  // The newest go first.
  void release(size_t keep_count);

 private:
  struct Held {
    LockTable::Lock* lock;
    bool exclusive;
  };

  void acquire(LockTable::Lock& lock, bool exclusive, bool is_row);
  // Returns the SQLSTATE with which the wait failed, or null.
  const char* await(const LockTable::Lock& lock, LockTable::Claim claim, bool is_row);
  // The lock, as it is now.
  [[nodiscard]] const LockTable::Lock& look_at(const LockTable::Lock& lock) const {
    return void(cluster_.locks.read()), lock;
  }

  std::vector<Held> held_;
};

}  // namespace waitlab::sim
