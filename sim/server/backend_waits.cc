// Waiting: as the scenario states it, and for locks, the WAL and parallel workers.
#include "hooks/trace/event_classes.h"
#include "sim/server/backend.h"

namespace waitlab::sim {
namespace {

constexpr uint32_t kRelationLock = event_code("Lock", "relation");
constexpr uint32_t kTupleLock = event_code("Lock", "tuple");
constexpr uint32_t kTransactionLock = event_code("Lock", "transactionid");
constexpr uint32_t kWalWriteLock = event_code("LWLock", "WALWrite");
constexpr uint32_t kWalWrite = event_code("IO", "WalWrite");
constexpr uint32_t kWalSync = event_code("IO", "WalSync");
constexpr uint32_t kDsmAllocate = event_code("IO", "DsmAllocate");
constexpr uint32_t kDsmFill = event_code("IO", "DsmFillZeroWrite");
constexpr uint32_t kParallelFinish = event_code("IPC", "ParallelFinish");
constexpr uint32_t kWorkerShutdown = event_code("IPC", "BgworkerShutdown");

constexpr int64_t kDsmAllocateNs = 30'000;
constexpr int64_t kWorkerStartNs = 1'000'000;
constexpr int64_t kWorkerExitNs = 200'000;
constexpr uint32_t kWalWriteIo = io_code({.object = 2, .context = 3, .operation = 7});
constexpr uint32_t kWalSyncIo = io_code({.object = 2, .context = 3, .operation = 1});

bool same_class(uint32_t a, uint32_t b) { return a >> 24 == b >> 24; }

}  // namespace

// Event 0 stands for time on the CPU.
void Backend::stated_wait(uint32_t event, int64_t duration_ns) {
  cluster_.spend_budget();
  check_for_interrupts();
  // Nothing cuts short a system call or the wait for an LWLock.
  const bool on_latch = !same_class(event, kWalSync) && !same_class(event, kWalWriteLock);
  const bool cuttable = on_latch && !holding_interrupts_;
  const bool is_lock = cuttable && same_class(event, kRelationLock) && lock_timeout_ns_ != 0;
  const int64_t left_ns = cuttable ? statement_deadline_ns_ - process_.now_ns() : kForever;
  const int64_t spent_ns = std::min({duration_ns, left_ns, is_lock ? lock_timeout_ns_ : kForever});
  if (event == 0) {
    compute(spent_ns);
  } else {
    session_.wait(event, spent_ns);
  }
  check_for_interrupts();
  if (spent_ns < duration_ns) time_out("55P03");
}

void Backend::check_for_interrupts() {
  if (!holding_interrupts_ && process_.now_ns() >= statement_deadline_ns_) time_out("57014");
}

void Backend::time_out(const char* sqlstate) {
  // The timer's signal sets the latch, and nothing resets it before the next wait.
  latch_is_set_ = true;
  throw SqlError{sqlstate};
}

void Backend::lock_table_of(const Statement& statement, bool exclusive) {
  // A worker shares its leader's locks.
  if (statement.table.empty() || process_.state.leader_pid != 0) return;
  acquire(cluster_.locks.find(statement.table, LockTable::kWholeTable), exclusive, false);
}

void Backend::acquire(LockTable::Lock& lock, bool exclusive, bool is_row) {
  const LockTable::Claim claim = {process_.slot(), exclusive};
  if (LockTable::holds(lock, claim)) return;
  // Others must not get in ahead of a time that this process has already reached.
  process_.sleep(0);
  if (!cluster_.locks.request(lock, claim)) {
    if (const char* sqlstate = await_lock(lock, claim, is_row)) {
      wake(cluster_.locks.withdraw(lock, claim.thread));
      time_out(sqlstate);
    }
  }
  transaction_.locks.push_back({&lock, exclusive});
}

const char* Backend::await_lock(LockTable::Lock& lock, LockTable::Claim claim, bool is_row) {
  // Only the first in line for a row waits on the holder's transaction; the rest queue behind it.
  const auto event_now = [&] {
    if (LockTable::holds(lock, claim)) return 0U;
    if (!is_row) return kRelationLock;
    return lock.queue.front().thread == claim.thread ? kTransactionLock : kTupleLock;
  };
  const int64_t start_ns = process_.now_ns();
  const int64_t give_up_ns = lock_timeout_ns_ != 0 ? start_ns + lock_timeout_ns_ : kForever;
  int64_t deadlock_check_ns = start_ns + cluster_.draw(cluster_.scenario.settings.deadlock_timeout);
  for (uint32_t event = event_now(); event != 0; event = event_now()) {
    if (process_.now_ns() >= statement_deadline_ns_) return "57014";
    if (process_.now_ns() >= give_up_ns) return "55P03";
    if (process_.now_ns() >= deadlock_check_ns) {
      if (cluster_.locks.is_deadlocked(claim.thread)) return "40P01";
      deadlock_check_ns = kForever;
    }
    const int64_t until_ns = std::min({statement_deadline_ns_, give_up_ns, deadlock_check_ns});
    session_.start_wait(event);
    while (event_now() == event && process_.now_ns() < until_ns) {
      cluster_.engine.block_until(until_ns);
    }
    process_.end_wait();
  }
  return nullptr;
}

void Backend::release_locks(size_t keep_count) {
  for (std::vector<HeldLock>& held = transaction_.locks; held.size() > keep_count;
       held.pop_back()) {
    wake(cluster_.locks.release(*held.back().lock, {process_.slot(), held.back().exclusive}));
  }
}

void Backend::wake(const std::vector<ThreadId>& threads) {
  for (const ThreadId thread : threads) cluster_.engine.wake(thread, process_.now_ns());
}

void Backend::flush_wal() {
  WriteAheadLog& wal = cluster_.wal;
  const uint64_t commit_record = ++wal.inserted;
  while (wal.flushed < commit_record) {
    if (wal.being_flushed) {
      const uint64_t flushed_before = wal.flushed;
      wal.waiters.push_back(process_.slot());
      session_.start_wait(kWalWriteLock);
      while (wal.flushed == flushed_before) cluster_.engine.block_until(kForever);
      process_.end_wait();
      continue;
    }
    wal.being_flushed = true;
    const uint64_t written = wal.inserted;
    do_io(kWalWrite, kWalWriteIo, cluster_.scenario.settings.wal_write, /*reaches_disk=*/false);
    do_io(kWalSync, kWalSyncIo, cluster_.scenario.settings.wal_sync, /*reaches_disk=*/true);
    wal.flushed = written;
    wal.being_flushed = false;
    wake(std::exchange(wal.waiters, {}));
  }
}

void Backend::run_workers(const Step& action) {
  const Phase phase = process_.label.phase;
  if (!may_use_workers_ || crew_ || (phase != Phase::kExecute && phase != Phase::kCommit) ||
      !cluster_.history.requests[process_.label.owner].is_execution ||
      process_.state.leader_pid != 0) {
    return;
  }
  const bool is_old = cluster_.scenario.settings.server_version < 18;
  for (int segment = 0; segment < 2; ++segment) {
    session_.wait(is_old ? kDsmFill : kDsmAllocate, kDsmAllocateNs);
  }
  crew_ = std::make_shared<Crew>();
  const WorkOrder order = {
      &statement_at(action.target), crew_,           process_.slot(), process_.owner().pid,
      process_.label.owner,         process_.level()};
  const int64_t start_ns = process_.now_ns() + kWorkerStartNs;
  const Scenario& scenario = cluster_.scenario;
  // As in PostgreSQL, it makes do with the workers that are free.
  for (auto slot = static_cast<uint32_t>(scenario.actors.size());
       slot < scenario.slot_count() && crew_->alive_count < action.times; ++slot) {
    if (cluster_.engine.is_running(slot)) continue;
    ++crew_->alive_count;
    ++crew_->executing_count;
    cluster_.engine.spawn(slot, start_ns, [&cluster = cluster_, slot, start_ns, order] {
      Backend(cluster, {.slot = slot, .backend_type = kBackgroundWorkerType, .start_ns = start_ns})
          .work(order);
    });
  }
  if (crew_->alive_count == 0) return;
  session_.start_wait(kParallelFinish);
  while (crew_->executing_count != 0 && process_.now_ns() < statement_deadline_ns_) {
    cluster_.engine.block_until(statement_deadline_ns_);
  }
  process_.end_wait();
  check_for_interrupts();
  if (!crew_->error.empty()) throw SqlError{crew_->error};
}

void Backend::join_workers() {
  const std::shared_ptr<Crew> crew = std::exchange(crew_, nullptr);
  if (!crew) return;
  // Each worker signals its leader as it exits.
  latch_is_set_ = true;
  if (crew->alive_count == 0) return;
  session_.start_wait(kWorkerShutdown);
  while (crew->alive_count != 0) cluster_.engine.block_until(kForever);
  process_.end_wait();
}

void Backend::work(const WorkOrder& order) {
  process_.state.leader_pid = order.leader_pid;
  process_.state.leader_slot = order.leader_slot;
  start_up(order.level);
  // Its start-up transaction comes before it takes on the leader's settings, from version 18.
  session_.observe(true);
  if (cluster_.scenario.settings.server_version < 18) {
    start_command();
    commit();
  }
  start_command();
  process_.label = {order.execution, Phase::kExecute, Activity::kWorker};
  process_.nesting = Nesting::kWorker;
  bool failed = false;
  try {
    run_whole(*order.statement);
    // What happens at the end of the transaction is the leader's business.
    transaction_.deferred.clear();
    transaction_.involved.clear();
    commit();
  } catch (const SqlError& error) {
    order.crew->error = error.sqlstate;
    failed = true;
  }
  if (failed) session_.unwind_to(0);
  process_.label = {};
  transaction_.involved.clear();
  process_.state.exiting = true;
  --order.crew->executing_count;
  wake({order.leader_slot});
  process_.sleep(kWorkerExitNs);
  shut_down();
  --order.crew->alive_count;
  wake({order.leader_slot});
}

}  // namespace waitlab::sim
