// Transactions and savepoints, after PostgreSQL's access/transam/xact.c.
#include <algorithm>

#include "sim/server/backend.h"
#include "sim/server/portal_order.h"

namespace waitlab::sim {

void Backend::set_block(Block block) {
  transaction_.block = block;
  process_.state.transaction = block == Block::kNone ? WAITLAB_NO_TRANSACTION
                               : has_failed()        ? WAITLAB_FAILED_TRANSACTION
                                                     : WAITLAB_LIVE_TRANSACTION;
}

void Backend::start_command() {
  // In 18.6 a Sync after such a Query ends the block but commits nothing, and the next command
  // fails with "StartTransactionCommand: unexpected state STARTED".
  if (std::exchange(transaction_.between_commands, false) &&
      transaction_.block == Block::kStarted) {
    throw SqlError{"XX000"};
  }
  if (transaction_.block == Block::kNone) {
    transaction_.last_execution = kBackground;
    set_block(Block::kStarted);
  } else if (transaction_.block == Block::kStarted && transaction_.pipelining &&
             cluster_.scenario.settings.server_version >= 18) {
    set_block(Block::kImplicit);
  }
  if (statement_timeout_ns_ != 0 && statement_deadline_ns_ == kForever && !process_.state.reading) {
    statement_deadline_ns_ = process_.now_ns() + statement_timeout_ns_;
  }
}

void Backend::refuse_if_failed(const Statement& statement) const {
  const bool leads_out = statement.kind == StatementKind::kCommit ||
                         statement.kind == StatementKind::kRollback ||
                         statement.kind == StatementKind::kRollbackTo;
  if (has_failed() && !leads_out) throw SqlError{"25P02"};
}

void Backend::involve(const Statement& statement) {
  std::vector<const Statement*>& involved = transaction_.involved;
  if (std::find(involved.begin(), involved.end(), &statement) == involved.end()) {
    involved.push_back(&statement);
  }
}

void Backend::ask(StatementKind kind) {
  if (kind == StatementKind::kBegin) return set_block(Block::kExplicit);
  if (kind >= StatementKind::kSavepoint) {
    if (transaction_.block < Block::kExplicit) throw SqlError{"25P01"};
    if (kind != StatementKind::kSavepoint && transaction_.savepoints.empty()) {
      throw SqlError{"3B001"};
    }
  }
  transaction_.asked =
      kind == StatementKind::kCommit && has_failed() ? StatementKind::kRollback : kind;
}

void Backend::finish_command() {
  statement_deadline_ns_ = kForever;
  const std::optional<StatementKind> asked = std::exchange(transaction_.asked, std::nullopt);
  if (!asked && transaction_.block == Block::kImplicit) transaction_.between_commands = true;
  if (transaction_.between_commands || (!asked && transaction_.block != Block::kStarted)) return;
  label_transaction_end(asked == StatementKind::kRollback ? Activity::kAbort : Activity::kOrdinary);
  switch (asked.value_or(StatementKind::kCommit)) {
    case StatementKind::kSavepoint: return begin_savepoint();
    case StatementKind::kRelease: return release_savepoint();
    case StatementKind::kRollbackTo:
      if (!has_failed()) abort_savepoint();
      std::erase_if(portals_, [&](const PortalPointer& portal) {
        return portal->savepoint_count >= transaction_.savepoints.size();
      });
      transaction_.savepoints.pop_back();
      set_block(Block::kExplicit);
      return begin_savepoint();
    case StatementKind::kRollback:
      if (transaction_.block != Block::kFailed) abort_transaction();
      release_locks(0);
      transaction_ = {.last_execution = transaction_.last_execution};
      portals_.clear();
      return set_block(Block::kNone);
    default:
      while (!transaction_.savepoints.empty()) release_savepoint();
      // From here an error ends the transaction, and does not leave a failed block.
      set_block(Block::kStarted);
      return commit();
  }
}

void Backend::label_transaction_end(Activity activity) {
  if (lost_protocol_sync_) {
    process_.label = {};  // The backend is on its way out.
    return;
  }
  const OwnerId last = transaction_.last_execution;
  process_.label = {last != kBackground ? last : request_, Phase::kCommit, activity};
}

void Backend::commit() {
  may_use_workers_ = true;
  ++atomic_depth_;
  // By index, since a trigger may queue more of them.
  for (size_t i = 0; i < transaction_.deferred.size(); ++i) {
    act(*transaction_.deferred[i], Stage::kDeferred);
  }
  --atomic_depth_;
  std::vector<PortalPointer> portals = portals_;
  if (portals.size() > 1) {
    std::stable_sort(portals.begin(), portals.end(),
                     [](const PortalPointer& a, const PortalPointer& b) {
                       return portal_bucket(a->name) < portal_bucket(b->name);
                     });
  }
  for (const PortalPointer& portal : portals) {
    if (portal != active_portal_) drop_portal(portal);
  }
  const bool in_worker = process_.state.leader_pid != 0 && process_.label.owner != kBackground;
  session_.note(in_worker ? "PAR_PRE" : "PRE");
  holding_interrupts_ = true;
  const std::vector<const Statement*> involved = transaction_.involved;
  for (const Statement* statement : involved) act(*statement, Stage::kCommit);
  const bool awaits_wal = cluster_.scenario.settings.synchronous_commit != 0;
  if (transaction_.wrote && !in_worker && awaits_wal) flush_wal();
  session_.end_transaction(WAITLAB_COMMITTED, in_worker ? "PAR_COMMIT" : "COMMIT");

  for (const Statement* statement : transaction_.deferred) {
    listening_ = listening_ || statement->kind == StatementKind::kListen;
  }
  release_locks(0);
  transaction_ = {.last_execution = transaction_.last_execution};
  const Label label = process_.label;
  if (label.phase == Phase::kCommit) process_.label.activity = Activity::kAfterCommit;
  if (in_worker) process_.label = {};
  for (const Statement* statement : involved) act(*statement, Stage::kAfterCommit);
  process_.label = label;
  holding_interrupts_ = false;
  set_block(Block::kNone);
}

// Leaves the block as it is, for the caller to end or to mark as failed.
void Backend::abort_transaction() {
  holding_interrupts_ = true;
  process_.clean_up_after_error();
  join_workers();
  if (transaction_.block == Block::kSavepointFailed) transaction_.savepoints.pop_back();
  for (; !transaction_.savepoints.empty(); transaction_.savepoints.pop_back()) abort_savepoint();
  // No executor is shut down on this path.
  std::erase_if(portals_, [&](const PortalPointer& portal) { return portal != active_portal_; });
  for (const Statement* statement : transaction_.involved) act(*statement, Stage::kAbort);
  session_.end_transaction(WAITLAB_ABORTED, process_.state.leader_pid != 0 ? "PAR_ABORT" : "ABORT");
  release_locks(0);
  transaction_ = {.block = transaction_.block, .last_execution = transaction_.last_execution};
  holding_interrupts_ = false;
}

void Backend::end_transaction_inside_statement(bool commits) {
  if (commits) {
    commit();
  } else {
    abort_transaction();
  }
  set_block(Block::kStarted);
}

// If this commit fails, the server aborts at once, and the error then ends a second transaction.
void Backend::commit_inside_procedure() {
  const size_t frame_count = session_.frame_count();
  const Label label = process_.label;
  const Nesting nesting = process_.nesting;
  std::string sqlstate;
  try {
    return end_transaction_inside_statement(/*commits=*/true);
  } catch (const SqlError& error) {
    sqlstate = error.sqlstate;
  }
  session_.unwind_to(frame_count);
  process_.label = label;
  process_.nesting = nesting;
  end_transaction_inside_statement(/*commits=*/false);
  throw SqlError{sqlstate};
}

void Backend::abort_current() {
  transaction_.asked.reset();
  // What a statement locks in a block that has already failed, no later abort would release.
  if (transaction_.block == Block::kFailed) release_locks(0);
  if (transaction_.block == Block::kNone || has_failed()) return;
  label_transaction_end(Activity::kAbort);
  const std::vector<PortalPointer> portals_before = portals_;
  if (!transaction_.savepoints.empty()) {
    process_.clean_up_after_error();
    abort_savepoint();
    return fail_block(Block::kSavepointFailed, portals_before);
  }
  abort_transaction();
  if (transaction_.block == Block::kExplicit) return fail_block(Block::kFailed, portals_before);
  set_block(Block::kNone);
}

void Backend::fail_block(Block block, const std::vector<PortalPointer>& portals_before) {
  for (const PortalPointer& portal : portals_before) {
    if (std::count(portals_.begin(), portals_.end(), portal) != 0) continue;
    portal->failed = portal->aborted = true;
    portal->executor.reset();
  }
  portals_ = portals_before;
  set_block(block);
}

void Backend::begin_savepoint() {
  session_.note("SUB+");
  transaction_.savepoints.push_back({transaction_.locks.size(), transaction_.deferred.size()});
}

void Backend::release_savepoint() {
  session_.note("SUBPRE");
  session_.note("SUBCOMMIT");
  transaction_.savepoints.pop_back();
  for (const PortalPointer& portal : portals_) {
    portal->savepoint_count = std::min(portal->savepoint_count, transaction_.savepoints.size());
  }
}

// Undoes the innermost savepoint's work, and leaves it on the stack.
void Backend::abort_savepoint() {
  join_workers();
  session_.note("SUBABORT");
  const Savepoint savepoint = transaction_.savepoints.back();
  std::erase_if(portals_, [&](const PortalPointer& portal) {
    return portal->savepoint_count >= transaction_.savepoints.size();
  });
  release_locks(savepoint.lock_count);
  transaction_.deferred.resize(savepoint.deferred_count);
}

}  // namespace waitlab::sim
