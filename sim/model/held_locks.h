// The heavyweight locks that one backend's transaction holds, and its waits for them.
#pragma once

#include "sim/model/backend_part.h"

namespace waitlab::sim {

class HeldLocks : BackendPart {
 public:
  using BackendPart::BackendPart;

  void lock_table_of(const Statement& statement, bool exclusive);
  void lock_rows(const action::LockRow& rows);
  // As a VACUUM ends. In a pipeline, that transaction goes on.
  void lock_frozen_ids();
  void truncate(const Statement& vacuum, const action::Truncate& truncation);

  [[nodiscard]] size_t count() const { return held_.size(); }
  // The newest go first.
  void release(size_t keep_count);
  void give_up_rows();
  // To a transaction that is being prepared.
  std::vector<LockTable::Held> hand_over();
  // Refuses the run if nobody is left who could finish the prepared transaction that others await.
  void check_for_standstill() const;

  // A plan is good while this stays the same. Others see an ALTER only once it has committed.
  uint32_t version_of(const std::string& table);
  void outdate_own_plans(const std::string& table) { ++own_versions_[table]; }
  void outdate_all_plans(const std::string& table) { ++cluster_.locks.write().find(table).version; }

 private:
  static constexpr uint32_t kTableLockEvent = event_code("Lock", "relation");

  void acquire(LockTable::Lock& lock, bool exclusive, uint32_t event = kTableLockEvent);
  // These two return the SQLSTATE with which the wait failed, or null.
  const char* await_row(LockTable::Lock& lock, LockTable::Claim claim);
  const char* await(uint32_t event, absl::FunctionRef<bool()> is_over);
  // The lock, as it is now.
  [[nodiscard]] const LockTable::Lock& look_at(const LockTable::Lock& lock) const {
    return void(cluster_.locks.read()), lock;
  }

  std::vector<LockTable::Held> held_;
  absl::flat_hash_map<std::string, uint32_t> own_versions_;
};

}  // namespace waitlab::sim
