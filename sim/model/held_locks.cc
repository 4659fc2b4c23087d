#include "sim/model/held_locks.h"

#include "sim/model/backend.h"

namespace waitlab::sim {

void HeldLocks::lock_table_of(const Statement& statement, bool exclusive) {
  // A worker shares its leader's locks.
  if (statement.table.empty() || is_worker()) return;
  acquire(cluster_.locks.write().find(statement.table), exclusive, /*is_row=*/false);
}

void HeldLocks::lock_rows(const action::LockRow& rows) {
  const KeyRange keys = rows.keys;
  const uint32_t first = keys.first == keys.last
                             ? keys.first
                             : cluster_.choices.write().between(keys.first, keys.last);
  for (uint32_t row = first; row < first + rows.times; ++row) {
    cluster_.spend_budget();
    acquire(cluster_.locks.write().find(rows.table, row), /*exclusive=*/true, /*is_row=*/true);
    if (!rows.duration.is_zero()) backend_.waiter.wait(0, cluster_.draw(rows.duration));
  }
}

void HeldLocks::acquire(LockTable::Lock& lock, bool exclusive, bool is_row) {
  const LockTable::Claim claim = {process_.slot(), exclusive};
  if (cluster_.locks.read().holds(lock, claim)) return;
  // Others must not get in ahead of a time that this process has already reached.
  process_.clock.sleep(0);
  if (!cluster_.locks.write().request(lock, claim)) {
    if (const char* sqlstate = await(lock, claim, is_row)) {
      wake(cluster_.locks.write().withdraw(lock, claim.thread));
      backend_.waiter.time_out(sqlstate);
    }
  }
  held_.push_back({&lock, exclusive});
}

const char* HeldLocks::await(const LockTable::Lock& lock, LockTable::Claim claim, bool is_row) {
  // Only the first in line for a row waits on the holder's transaction; the rest queue behind it.
  const auto event_now = [&] {
    constexpr std::array kEvents = {event_code("Lock", "relation"), event_code("Lock", "tuple"),
                                    event_code("Lock", "transactionid")};
    if (cluster_.locks.read().holds(lock, claim)) return 0U;
    return kEvents[!is_row ? 0 : lock.queue.front().thread != claim.thread ? 1 : 2];
  };
  const Waiter& waiter = backend_.waiter;
  const int64_t give_up_ns =
      waiter.lock_timeout_ns != 0 ? now_ns() + waiter.lock_timeout_ns : kForever;
  int64_t deadlock_check_ns = now_ns() + cluster_.draw(cluster_.scenario.settings.deadlock_timeout);
  for (uint32_t event = event_now(); event != 0; event = event_now()) {
    if (now_ns() >= waiter.statement_deadline_ns()) return "57014";
    if (now_ns() >= give_up_ns) return "55P03";
    if (now_ns() >= deadlock_check_ns) {
      if (cluster_.locks.read().is_deadlocked(claim.thread)) return "40P01";
      deadlock_check_ns = kForever;
    }
    const int64_t until_ns =
        std::min({waiter.statement_deadline_ns(), give_up_ns, deadlock_check_ns});
    session_.start_wait(event);
    while (event_now() == event && now_ns() < until_ns) cluster_.engine.block_until(until_ns);
    process_.end_wait();
  }
  return nullptr;
}

void HeldLocks::release(size_t keep_count) {
  for (; held_.size() > keep_count; held_.pop_back()) {
    const Held& last = held_.back();
    wake(cluster_.locks.write().release(*last.lock, {process_.slot(), last.exclusive}));
  }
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
    acquire(lock, /*exclusive=*/true, /*is_row=*/false);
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
