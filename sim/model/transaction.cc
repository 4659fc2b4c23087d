#include "sim/model/transaction.h"

#include "sim/model/backend.h"

namespace waitlab::sim {

void Transaction::set_block(Block block) {
  block_ = block;
  process_.state.transaction = !is_open()     ? WAITLAB_NO_TRANSACTION
                               : has_failed() ? WAITLAB_FAILED_TRANSACTION
                                              : WAITLAB_LIVE_TRANSACTION;
}

void Transaction::begin() {
  WAITLAB_CHECK(!is_open());
  WAITLAB_CHECK(backend_.locks.count() == 0);
  last_execution_ = kBackground;
  set_block(Block::kStarted);
}

void Transaction::start_command() {
  // In 18.6 a Sync after such a Query ends the block but commits nothing, and the next command
  // fails with "StartTransactionCommand: unexpected state STARTED".
  if (std::exchange(work_.between_commands, false) && block_ == Block::kStarted)
    throw SqlError{"XX000"};
  if (!is_open()) {
    begin();
  } else if (work_.pipelining && cluster_.profile.pipeline_becomes_block) {
    begin_implicit_block();
  }
  if (!process_.state.reading) backend_.waiter.start_statement_timer();
}

void Transaction::begin_implicit_block() {
  if (block_ == Block::kStarted) set_block(Block::kImplicit);
}

void Transaction::end_implicit_block() {
  if (block_ == Block::kImplicit) set_block(Block::kStarted);
}

void Transaction::refuse_if_failed(const Statement& statement) const {
  using enum StatementKind;
  const StatementKind kind = statement.kind;
  if (has_failed() && kind != kCommit && kind != kRollback && kind != kRollbackTo &&
      kind != kPrepareTransaction)
    throw SqlError{"25P02"};
}

void Transaction::begin_execution(Owner execution, Owner parse) {
  last_execution_ = execution;
  session_.begin_execution(execution, parse);
}

void Transaction::involve(const Statement& statement) {
  if (std::ranges::count(work_.involved, &statement) == 0) work_.involved.push_back(&statement);
}

void Transaction::take_id() {
  if (has_failed()) return;
  work_.has_id = true;
  for (Savepoint& savepoint : work_.savepoints) savepoint.has_id = true;
}

void Transaction::defer(const Statement& statement) {
  work_.deferred.push_back(&statement);
  // Only a row can queue a trigger.
  if (std::ranges::count(statement.actions, Stage::kDeferred, &Action::stage) != 0) take_id();
}

void Transaction::ask(const Statement& statement) {
  using enum StatementKind;
  StatementKind kind = statement.kind;
  if (kind == kBegin) return set_block(Block::kExplicit);
  if (kind >= kSavepoint && kind <= kRollbackTo) {
    if (block_ < Block::kExplicit) throw SqlError{"25P01"};
    if (kind != kSavepoint && depth_of(statement.label) == 0) throw SqlError{"3B001"};
  }
  if (kind == kPrepareTransaction && (has_failed() || !is_in_block())) kind = kCommit;
  work_.asked = kind == kCommit && has_failed() ? kRollback : kind;
  work_.asked_label = statement.label;
}

size_t Transaction::depth_of(std::string_view label) const {
  size_t depth = savepoint_count();
  while (depth != 0 && work_.savepoints[depth - 1].label != label) --depth;
  return depth;
}

bool Transaction::has_run(StatementKind kind) const {
  return std::ranges::count(work_.deferred, kind, &Statement::kind) != 0;
}

void Transaction::finish_command() {
  backend_.waiter.stop_statement_timer();
  const std::optional<StatementKind> asked = std::exchange(work_.asked, std::nullopt);
  if (!asked && block_ == Block::kImplicit) work_.between_commands = true;
  if (work_.between_commands || (!asked && block_ != Block::kStarted)) return;
  label_end(asked == StatementKind::kRollback ? Activity::kAbort : Activity::kOrdinary);
  const std::string_view label = work_.asked_label;
  if (asked == StatementKind::kSavepoint) return begin_savepoint(label);
  if (asked == StatementKind::kRollbackTo) return roll_back_to_savepoint(label);
  if (asked == StatementKind::kRollback) return roll_back();
  const size_t kept_count = asked == StatementKind::kRelease ? depth_of(label) - 1 : 0;
  while (savepoint_count() > kept_count) release_savepoint();
  if (asked == StatementKind::kRelease) return;
  // From here an error ends the transaction, and does not leave a failed block.
  set_block(Block::kStarted);
  end(asked == StatementKind::kPrepareTransaction ? std::optional(label) : std::nullopt);
}

void Transaction::label_end(Activity activity) {
  const Owner owner = last_execution_.is_request() ? last_execution_ : session_.message();
  // Without its client the backend is on its way out.
  process_.label =
      backend_.socket.has_lost_sync() ? Label{} : Label{owner, Phase::kCommit, activity};
}

void Transaction::end(std::optional<std::string_view> prepared_as) {
  WAITLAB_CHECK(is_open() && !has_failed());
  Statements& statements = backend_.statements;
  // By index, since a trigger may queue more of them, and so may a cursor as it is held.
  size_t fired_count = 0;
  do {
    backend_.workers.are_allowed = true;
    while (fired_count < work_.deferred.size())
      statements.fire_triggers(*work_.deferred[fired_count++]);
    backend_.portals.drop_for_commit(prepared_as.has_value());
  } while (fired_count < work_.deferred.size());

  const bool in_worker = is_worker() && process_.label.owner != kBackground;
  session_.note(in_worker ? "PAR_PRE" : "PRE");
  backend_.waiter.holding_interrupts = true;
  for (const Statement* statement : work_.involved) statements.act(*statement, Stage::kCommit);
  const bool awaits_wal = cluster_.scenario.settings.synchronous_commit != 0;
  if (prepared_as) {
    prepare(std::string(*prepared_as));
  } else {
    if (work_.has_id && work_.has_logged && !in_worker && awaits_wal) backend_.waiter.flush_wal();
    session_.end_transaction(WAITLAB_COMMITTED, in_worker ? "PAR_COMMIT" : "COMMIT");
    make_work_visible();
  }
  backend_.locks.release(0);
  const bool notifies = has_run(StatementKind::kNotify);
  const Work done = std::exchange(work_, {});
  const Label label = process_.label;
  if (label.phase == Phase::kCommit) process_.label.activity = Activity::kAfterCommit;
  if (in_worker) process_.label = {};
  for (const Statement* statement : done.involved) statements.act(*statement, Stage::kAfterCommit);
  process_.label = label;
  if (notifies) backend_.listener.signal_all();
  if (prepared_as) backend_.two_phase.let_go(std::string(*prepared_as));
  backend_.waiter.holding_interrupts = false;
  set_block(Block::kNone);
}

void Transaction::make_work_visible() {
  if (has_run(StatementKind::kListen)) backend_.listener.listen();
  if (has_run(StatementKind::kNotify)) backend_.listener.publish();
  for (const Statement* alter : alterations_from(0)) backend_.locks.outdate_all_plans(alter->table);
}

void Transaction::prepare(const std::string& label) {
  backend_.two_phase.refuse_if_taken(label);
  if (has_run(StatementKind::kListen) || has_run(StatementKind::kNotify)) throw SqlError{"0A000"};
  backend_.two_phase.prepare(label, alterations_from(0));
  undo_alterations(0);
  session_.end_transaction(WAITLAB_PREPARED, "PREPARE");
}

std::vector<const Statement*> Transaction::alterations_from(size_t deferred_count) const {
  std::vector<const Statement*> alterations;
  for (const Statement* it : std::span(work_.deferred).subspan(deferred_count)) {
    if (it->kind == StatementKind::kAlter && !it->table.empty()) alterations.push_back(it);
  }
  return alterations;
}

void Transaction::undo_alterations(size_t deferred_count) {
  for (const Statement* alter : alterations_from(deferred_count))
    backend_.locks.outdate_own_plans(alter->table);
}

void Transaction::abort() {
  backend_.waiter.holding_interrupts = true;
  process_.clean_up_after_error();
  backend_.workers.join();
  if (block_ == Block::kSavepointFailed) work_.savepoints.pop_back();
  while (!work_.savepoints.empty()) drop_savepoint();
  backend_.portals.forget_inactive();
  backend_.locks.give_up_rows();
  undo_alterations(0);
  for (const Statement* statement : work_.involved)
    backend_.statements.act(*statement, Stage::kAbort);
  session_.end_transaction(WAITLAB_ABORTED, is_worker() ? "PAR_ABORT" : "ABORT");
  backend_.locks.release(0);
  work_ = {};
  backend_.waiter.holding_interrupts = false;
}

void Transaction::abort_if_open() {
  if (is_open() && block_ != Block::kFailed) abort();
}

void Transaction::roll_back() {
  abort_if_open();
  work_ = {};
  backend_.portals.forget_from_savepoint(0);
  set_block(Block::kNone);
}

void Transaction::end_inside_statement(bool commits) {
  commits ? commit() : abort();
  set_block(Block::kStarted);
}

void Transaction::abort_after_error() {
  work_.asked.reset();
  if (!is_open() || has_failed()) return;
  label_end(Activity::kAbort);
  if (!work_.savepoints.empty()) {
    backend_.portals.keep_names_through(
        [&] { process_.clean_up_after_error(), abort_savepoint(); });
    set_block(Block::kSavepointFailed);
  } else if (block_ == Block::kExplicit) {
    backend_.portals.keep_names_through([&] { abort(); });
    set_block(Block::kFailed);
  } else {
    abort();
    set_block(Block::kNone);
  }
}

void Transaction::begin_savepoint(std::string_view label) {
  session_.note("SUB+");
  work_.savepoints.push_back({backend_.locks.count(), work_.deferred.size(), label});
}

void Transaction::release_savepoint() {
  WAITLAB_CHECK(!work_.savepoints.empty());
  session_.note("SUBPRE");
  session_.note("SUBCOMMIT");
  work_.savepoints.pop_back();
  backend_.portals.hand_to_parent(savepoint_count());
}

void Transaction::abort_savepoint() {
  WAITLAB_CHECK(!work_.savepoints.empty());
  backend_.workers.join();
  session_.note("SUBABORT");
  if (work_.savepoints.back().has_id) log();
  backend_.portals.forget_from_savepoint(savepoint_count());
  backend_.locks.release(work_.savepoints.back().lock_count);
  undo_alterations(work_.savepoints.back().deferred_count);
  work_.deferred.resize(work_.savepoints.back().deferred_count);
}

void Transaction::drop_savepoint() {
  abort_savepoint();
  work_.savepoints.pop_back();
}

void Transaction::roll_back_to_savepoint(std::string_view label) {
  const size_t depth = depth_of(label);
  if (!has_failed()) abort_savepoint();
  backend_.portals.forget_from_savepoint(savepoint_count());
  work_.savepoints.pop_back();
  while (savepoint_count() >= depth) drop_savepoint();
  set_block(Block::kExplicit);
  begin_savepoint(label);
}

}  // namespace waitlab::sim
