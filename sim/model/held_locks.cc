#include "sim/model/held_locks.h"

#include "sim/model/backend.h"

namespace waitlab::sim {

void HeldLocks::lock_table_of(const Statement& statement, bool exclusive) {
  // A worker shares its leader's locks.
  if (statement.table.empty() || is_worker()) return;
  acquire(cluster_.locks.write().find(statement.table), exclusive);
}

void HeldLocks::lock_rows(const action::LockRow& rows) {
  const KeyRange keys = rows.keys;
  const uint32_t first = keys.first == keys.last
                             ? keys.first
                             : cluster_.choices.write().between(keys.first, keys.last);
  for (uint32_t row = first; row < first + rows.times; ++row) {
    cluster_.spend_budget();
    acquire(cluster_.locks.write().find(rows.table, row), /*exclusive=*/true);
    backend_.transaction.take_id();
    if (!rows.duration.is_zero()) backend_.waiter.wait(0, cluster_.draw(rows.duration));
  }
}

void HeldLocks::lock_frozen_ids() {
  // No table has this name.
  acquire(cluster_.locks.write().find(""), /*exclusive=*/true, event_code("Lock", "frozenid"));
}

void HeldLocks::acquire(LockTable::Lock& lock, bool exclusive, uint32_t event) {
  const LockTable::Claim claim = {process_.slot(), exclusive};
  const auto is_held = [&] { return cluster_.locks.read().holds(lock, claim); };
  // All that runs in a failed block is the way out of it, which can open no table.
  if (is_held() || backend_.transaction.has_failed()) return;
  // Others must not get in ahead of a time that this process has already reached.
  process_.clock.sleep(0);
  if (cluster_.locks.read().meets_rival_upgrade(lock, claim)) throw SqlError{"40P01"};
  if (!cluster_.locks.write().request(lock, claim)) {
    if (const char* sqlstate = lock.is_row ? await_row(lock, claim) : await(event, is_held)) {
      wake(cluster_.locks.write().withdraw(lock, claim.thread));
      backend_.waiter.time_out(sqlstate);
    }
  }
  held_.push_back({&lock, claim});
}

// Only the first in line for a row waits on the holder's transaction; the rest queue behind it.
const char* HeldLocks::await_row(LockTable::Lock& lock, LockTable::Claim claim) {
  constexpr uint32_t kTuple = event_code("Lock", "tuple");
  constexpr uint32_t kTransaction = event_code("Lock", "transactionid");
  const char* sqlstate =
      await(kTuple, [&] { return look_at(lock).queue.front().thread == claim.thread; });
  while (sqlstate == nullptr) {
    wake(cluster_.locks.write().try_row(lock));
    if (cluster_.locks.read().holds(lock, claim)) break;
    sqlstate = await(kTransaction, [&] { return look_at(lock).first_awaits == kNoThread; });
  }
  return sqlstate;
}

// Each wait has timers of its own, even if it is for the same row as the last.
const char* HeldLocks::await(uint32_t event, absl::FunctionRef<bool()> is_over) {
  if (is_over()) return nullptr;
  const Waiter& waiter = backend_.waiter;
  const int64_t give_up_ns =
      waiter.lock_timeout_ns != 0 ? now_ns() + waiter.lock_timeout_ns : kForever;
  int64_t deadlock_check_ns = now_ns() + cluster_.draw(cluster_.scenario.settings.deadlock_timeout);
  while (!is_over()) {
    if (now_ns() >= waiter.statement_deadline_ns()) return "57014";
    if (now_ns() >= give_up_ns) return "55P03";
    if (now_ns() >= deadlock_check_ns) {
      if (cluster_.locks.read().is_deadlocked(process_.slot())) return "40P01";
      deadlock_check_ns = kForever;
    }
    const int64_t until_ns =
        std::min({waiter.statement_deadline_ns(), give_up_ns, deadlock_check_ns});
    session_.start_wait(event);
    while (!is_over() && now_ns() < until_ns) {
      if (until_ns == kForever) {
        cluster_.locks.write().note_endless_wait(process_.slot());
        check_for_standstill();
      }
      cluster_.engine.block_until(until_ns);
    }
    process_.end_wait();
  }
  return nullptr;
}

void HeldLocks::check_for_standstill() const {
  if (cluster_.prepared_transactions.read().empty()) return;
  bool is_anyone_stuck = false;
  for (uint32_t slot = 0; slot < cluster_.scenario.actors.size(); ++slot) {
    const bool is_stuck = cluster_.locks.read().waits_endlessly(slot);
    const bool may_go_on = slot != process_.slot() && cluster_.scenario.runs_sql(slot) &&
                           cluster_.engine.is_running(slot);
    if (may_go_on && !is_stuck) return;
    is_anyone_stuck = is_anyone_stuck || is_stuck;
  }
  if (is_anyone_stuck)
    refuse("time: a client awaits a prepared transaction that nobody is left to finish");
}

void HeldLocks::release(size_t keep_count) {
  for (; held_.size() > keep_count; held_.pop_back())
    wake(cluster_.locks.write().release(held_.back()));
}

void HeldLocks::give_up_rows() {
  for (const LockTable::Held& held : held_) {
    if (held.lock->is_row) cluster_.locks.write().give_up(held);
  }
}

std::vector<LockTable::Held> HeldLocks::hand_over() {
  cluster_.locks.write().hand_over(held_);
  return std::exchange(held_, {});
}

uint32_t HeldLocks::version_of(const std::string& table) {
  const auto own = own_versions_.find(table);
  return cluster_.locks.write().find(table).version +
         (own == own_versions_.end() ? 0 : own->second);
}

// Vacuum never queues for the exclusive lock. While it has it, it checks pages until it notices a
// waiter, cuts off those that it has checked, and lets go.
void HeldLocks::truncate(const Statement& vacuum, const action::Truncate& truncation) {
  // As in PostgreSQL's access/heap/vacuumlazy.c.
  constexpr int64_t kCheckNs = 20'000'000;
  constexpr int64_t kRetryNs = 50'000'000;
  constexpr uint32_t kRetriesMax = 100;
  Waiter& waiter = backend_.waiter;
  LockTable::Lock& lock = cluster_.locks.write().find(vacuum.table);
  const auto is_free = [&] {
    process_.clock.sleep(0);
    const auto is_own = [&](LockTable::Claim holder) { return holder.thread == process_.slot(); };
    return look_at(lock).queue.empty() && std::ranges::all_of(lock.holders, is_own);
  };
  for (int64_t left_ns = cluster_.draw(truncation.duration); left_ns > 0;) {
    for (uint32_t retries = 0; !is_free(); ++retries) {
      if (retries == kRetriesMax) return;
      waiter.wait(event_code("Timeout", "VacuumTruncate"), kRetryNs);
    }
    const size_t count_before = count();
    acquire(lock, /*exclusive=*/true);
    do {
      waiter.wait(0, std::min(left_ns, kCheckNs));
      left_ns -= kCheckNs;
    } while (left_ns > 0 && look_at(lock).queue.empty());
    waiter.wait(event_code("IO", "DataFileTruncate"),
                cluster_.draw(cluster_.scenario.settings.file_truncate));
    release(count_before);
  }
}

}  // namespace waitlab::sim
