#include "sim/model/statements.h"

#include "sim/model/backend.h"
#include "sim/support/match.h"

namespace waitlab::sim {
namespace {

constexpr uint32_t kClientWrite = event_code("Client", "ClientWrite");

// As the order notation spells a utility command, by StatementKind.
constexpr std::array<std::string_view, 34> kCommandTags = {"BEGIN",
                                                           "COMMIT",
                                                           "ROLLBACK",
                                                           "SAVEPOINT",
                                                           "RELEASE",
                                                           "ROLLBACK",
                                                           "",
                                                           "",
                                                           "",
                                                           "",
                                                           "",
                                                           "",
                                                           "",
                                                           "",
                                                           "UTILITY",
                                                           "DO",
                                                           "CALL",
                                                           "COPY",
                                                           "VACUUM",
                                                           "LOCK",
                                                           "ALTER",
                                                           "LISTEN",
                                                           "PREPARE",
                                                           "EXECUTE",
                                                           "DECLARE",
                                                           "FETCH",
                                                           "CLOSE",
                                                           "DECLARE",
                                                           "COPY",
                                                           "NOTIFY",
                                                           "STANDALONE",
                                                           "PREPARE_TRANSACTION",
                                                           "COMMIT_PREPARED",
                                                           "ROLLBACK_PREPARED"};

}  // namespace

bool Statements::returns_rows(const Statement& statement) const {
  const bool lacks_object =
      statement.kind == StatementKind::kFetch
          ? !backend_.portals.find(statement_at(statement.of).name, /*is_cursor=*/true)
          : statement.kind == StatementKind::kExecute &&
                !backend_.protocol.is_prepared_by_sql(statement.of);
  return !lacks_object && may_return_rows(statement);
}

bool Statements::may_return_rows(const Statement& statement) const {
  if (statement.kind == StatementKind::kExecute) return may_return_rows(statement_at(statement.of));
  return statement.kind == StatementKind::kSelect || statement.kind == StatementKind::kReturning ||
         statement.kind == StatementKind::kFetch;
}

void Statements::unwind_to(Depth depth) {
  session_.unwind_to(depth.frame_count);
  process_.nesting = depth.nesting;
  atomic_depth_ = depth.atomic_depth;
}

void Statements::analyze(const Statement& statement, CachedPlan& plan) {
  plan = {};
  if (is_planned(statement.kind)) backend_.locks.lock_table_of(statement, /*exclusive=*/false);
  backend_.transaction.involve(statement);
  act(statement, Stage::kParse);
  session_.analyzed(cluster_.scenario.query_id_of(statement));
  plan.analyzed = true;
  if (!statement.table.empty()) plan.table_version = backend_.locks.version_of(statement.table);
}

void Statements::revalidate(const Statement& statement, CachedPlan& plan) {
  if (plan.analyzed && is_planned(statement.kind) && !statement.table.empty()) {
    backend_.locks.lock_table_of(statement, /*exclusive=*/false);
    plan.analyzed = backend_.locks.version_of(statement.table) == plan.table_version;
  }
  if (!plan.analyzed) analyze(statement, plan);
}

void Statements::build_plan(const Statement& statement, CachedPlan& plan) {
  if (plan.built || !is_planned(statement.kind)) return;
  session_.enter(WAITLAB_PLANNER, cluster_.scenario.query_id_of(statement), 0);
  act(statement, Stage::kPlan);
  session_.leave();
  plan.built = true;
}

Executor Statements::start_executor(const Statement& statement, bool has_query_id) {
  Executor executor = {&statement, session_.addresses.take(), statement.rows,
                       has_query_id ? cluster_.scenario.query_id_of(statement) : 0};
  backend_.transaction.involve(statement);
  session_.enter(WAITLAB_EXECUTOR_START, executor.query_id, executor.address.value());
  act(statement, Stage::kStart);
  session_.leave();
  return executor;
}

uint32_t Statements::run_executor(Executor& executor, uint32_t row_limit, Destination destination) {
  session_.enter(WAITLAB_EXECUTOR_RUN, executor.query_id, executor.address.value());
  if (destination == Destination::kClient) session_.reply('T');
  const bool had_workers = backend_.workers.are_launched();
  if (!std::exchange(executor.has_run, true)) execute(*executor.statement);
  const uint32_t row_count = std::min(executor.rows_left, row_limit != 0 ? row_limit : UINT32_MAX);
  executor.rows_left -= row_count;
  if (destination != Destination::kNowhere && row_count != 0) {
    for (uint32_t row = 0; row < row_count; ++row) {
      session_.reply(destination == Destination::kCopy ? 'd' : 'D');
    }
    act(*executor.statement, Stage::kSend);
  }
  if (!had_workers) backend_.workers.join();
  session_.leave();
  return row_count;
}

void Statements::execute(const Statement& statement) {
  if (modifies_rows(statement.kind)) backend_.transaction.write();
  backend_.transaction.defer(statement);
  act(statement, Stage::kExecute);
}

void Statements::end_executor(Executor& executor) {
  session_.enter(WAITLAB_EXECUTOR_FINISH, executor.query_id, executor.address.value());
  session_.leave();
  session_.enter(WAITLAB_EXECUTOR_END, executor.query_id, executor.address.value());
  act(*executor.statement, Stage::kCleanup);
  session_.leave();
}

uint32_t Statements::run_whole(const Statement& statement) {
  Executor executor = start_executor(statement);
  const uint32_t row_count = run_executor(executor, 0, Destination::kNowhere);
  end_executor(executor);
  return row_count;
}

uint32_t Statements::run_utility(const Statement& statement) {
  backend_.transaction.involve(statement);
  session_.enter(WAITLAB_UTILITY, cluster_.scenario.query_id_of(statement), 0,
                 kCommandTags[static_cast<size_t>(statement.kind)]);
  const uint32_t outer_atomic_depth = atomic_depth_;
  if (statement.kind != StatementKind::kDo && statement.kind != StatementKind::kCall)
    ++atomic_depth_;
  const uint32_t row_count = run_utility_body(statement);
  atomic_depth_ = outer_atomic_depth;
  session_.leave();
  return row_count;
}

uint32_t Statements::run_utility_body(const Statement& statement) {
  using enum StatementKind;
  Transaction& transaction = backend_.transaction;
  const StatementKind kind = statement.kind;
  if (kind == kLock && !transaction.is_in_block()) throw SqlError{"25P01"};
  if ((kind == kVacuum || commits_at_once(kind)) &&
      (transaction.is_in_block() || transaction.is_pipelining())) {
    throw SqlError{"25001"};
  }
  if (kind == kVacuum) transaction.end_inside_statement(/*commits=*/true);
  if (kind >= kCommitPrepared) backend_.two_phase.finish(statement.label, kind == kCommitPrepared);
  if (kind == kDo) {
    // An anonymous block is compiled afresh each time.
    for (const Action& action : statement.actions) function_plans_.erase(&action.deed);
  }
  backend_.locks.lock_table_of(statement, /*exclusive=*/kind == kLock || kind == kAlter);
  if (kind == kAlter && !statement.table.empty()) {
    transaction.write();
    backend_.locks.outdate_own_plans(statement.table);
  }
  const bool had_workers = backend_.workers.are_launched();
  execute(statement);
  if (!had_workers) backend_.workers.join();

  if (kind == kUtility || kind == kAlter || kind == kCopy || kind == kStandalone)
    transaction.write();
  if (kind == kVacuum || kind >= kCommitPrepared) transaction.log();
  if (kind == kListen && session_.is_walsender) throw SqlError{"0A000"};
  if (kind == kVacuum) {
    transaction.end_inside_statement(/*commits=*/true);
    backend_.locks.lock_frozen_ids();
  }
  if (kind == kCopy) backend_.socket.receive_copy_data(statement);
  if (controls_transaction(kind) && !commits_at_once(kind)) transaction.ask(statement);
  if (kind == kCopyTo) return copy_to_client(statement_at(statement.of)), 0;
  if (kind == kPrepare || kind == kExecute) return run_prepared(statement);
  return is_of_another(kind) ? run_cursor(statement) : 0;
}

// SQL's prepared statements and cursors go by the name of the statement that they are of.
uint32_t Statements::run_prepared(const Statement& statement) {
  const Statement& query = statement_at(statement.of);
  if (statement.kind == StatementKind::kPrepare) {
    CachedPlan plan;
    analyze(query, plan);
    backend_.protocol.prepare_by_sql(statement.of, plan);
    return 0;
  }
  CachedPlan& plan = backend_.protocol.plan_prepared_by_sql(statement.of);
  revalidate(query, plan);
  build_plan(query, plan);
  return run_whole(query);
}

void Statements::copy_to_client(const Statement& query) {
  CachedPlan plan;
  analyze(query, plan);
  build_plan(query, plan);
  Executor executor = start_executor(query);
  session_.reply('H');
  backend_.workers.are_allowed = true;
  run_executor(executor, 0, Destination::kCopy);
  session_.reply('c');
  end_executor(executor);
}

uint32_t Statements::run_cursor(const Statement& statement) {
  const Statement& query = statement_at(statement.of);
  if (declares_cursor(statement.kind)) {
    const bool is_holdable = statement.kind == StatementKind::kDeclareHold;
    if (!is_holdable && !backend_.transaction.is_in_block()) throw SqlError{"25P01"};
    CachedPlan plan;
    if (cluster_.profile.analyzes_cursor_query) analyze(query, plan);
    build_plan(query, plan);
    const PortalPointer cursor = backend_.portals.create(query.name, query, kBackground);
    cursor->is_holdable = is_holdable;
    cursor->executor = start_executor(query, cluster_.profile.analyzes_cursor_query);
    return 0;
  }
  const PortalPointer cursor = backend_.portals.find(query.name, /*is_cursor=*/true);
  if (!cursor) throw SqlError{"34000"};
  if (statement.kind == StatementKind::kClose) return backend_.portals.drop(cursor), 0;
  if (cursor->failed) throw SqlError{"55000"};
  if (cursor->is_held) {
    uint32_t& left = cursor->stored_rows.value();
    const uint32_t row_count = statement.rows == 0 ? left : std::min(left, statement.rows);
    left -= row_count;
    return row_count;
  }
  backend_.workers.are_allowed = false;
  cursor->failed = true;  // Unless the fetch returns.
  const uint32_t row_count = run_executor(*cursor->executor, statement.rows, Destination::kNowhere);
  cursor->failed = false;
  return row_count;
}

// As PL/pgSQL does: each place that runs a statement keeps its own plan.
void Statements::run_nested(const Deed& place, const Statement& statement) {
  const Nesting outer = process_.nesting;
  if (outer == Nesting::kTopLevel) {
    process_.nesting = session_.frame_count() == 0 ? Nesting::kTrigger : Nesting::kNested;
  }
  CachedPlan& plan = function_plans_[&place];
  revalidate(statement, plan);
  build_plan(statement, plan);
  if (statement.kind == StatementKind::kExpression) {
    cluster_.spend_budget();  // Once it is planned, it calls no hook.
  } else {
    is_planned(statement.kind) ? run_whole(statement) : run_utility(statement);
  }
  process_.nesting = outer;
}

// A block with an EXCEPTION clause.
void Statements::try_nested(const Deed& place, const Statement& statement) {
  // A worker can neither write nor start a subtransaction or more workers.
  if (is_worker()) throw SqlError{"25000"};
  const Depth outer = depth();
  const Label label = process_.label;
  ++atomic_depth_;
  backend_.transaction.begin_savepoint();
  const std::optional<SqlError> error = error_of([&] { run_nested(place, statement); });
  unwind_to(outer);
  if (!error) return backend_.transaction.release_savepoint();

  process_.label = label;
  process_.clean_up_after_error();
  backend_.transaction.drop_savepoint();
  // WHEN OTHERS does not catch a cancellation.
  if (error->sqlstate == "57014") throw SqlError{error->sqlstate};
}

// If a commit fails here, the server aborts at once, and the error then ends a second transaction.
void Statements::end_transaction_in_procedure(bool commits) {
  Transaction& transaction = backend_.transaction;
  if (is_worker() || transaction.is_in_block() || atomic_depth_ != 0 ||
      !session_.is_inside_only_utilities()) {
    throw SqlError{"2D000"};
  }
  const Depth outer = depth();
  const Label label = process_.label;
  const std::optional<SqlError> error =
      error_of([&] { transaction.end_inside_statement(commits); });
  if (!error) return;
  unwind_to(outer);
  process_.label = label;
  transaction.end_inside_statement(/*commits=*/false);
  throw SqlError{error->sqlstate};
}

void Statements::fire_triggers(const Statement& statement) {
  ++atomic_depth_;
  act(statement, Stage::kDeferred);
  --atomic_depth_;
}

void Statements::act(const Statement& statement, Stage stage) {
  for (const Action& action : statement.actions) {
    if (action.stage == stage) perform(statement, action.deed);
  }
}

void Statements::perform(const Statement& statement, const Deed& deed) {
  using namespace action;
  Waiter& waiter = backend_.waiter;
  match(
      deed,
      [&](const Wait& it) {
        for (uint32_t i = 0; i < it.times; ++i) {
          const auto length_ns = session_.series.next(it.series, cluster_.draw(it.duration));
          if (length_ns && it.event == kClientWrite) backend_.socket.write_in_statement();
          length_ns ? waiter.wait(it.event, *length_ns) : cluster_.spend_budget();
        }
      },
      [&](const Cpu& it) { waiter.wait(0, cluster_.draw(it.duration)); },
      [&](const Fail& it) {
        if (it.count != 0 && ++failure_turns_[&deed] != it.count) return;
        throw SqlError{it.sqlstate.empty() ? "P0001" : it.sqlstate};
      },
      [&](const Cancel&) { waiter.time_out("57014"); },
      [&](const HangUp&) { backend_.workers.lose_client(); },
      [&](const Terminate&) {
        if (is_worker()) throw SqlError{"57P01"};  // That is how its leader hears of it.
        throw Termination{};
      },
      [&](const action::Call& it) {
        for (uint32_t i = 0; i < it.times; ++i) run_nested(deed, statement_at(it.statement));
      },
      [&](const Try& it) { try_nested(deed, statement_at(it.statement)); },
      [&](const Commit&) { end_transaction_in_procedure(/*commits=*/true); },
      [&](const Rollback&) { end_transaction_in_procedure(/*commits=*/false); },
      [&](const Parallel& it) { backend_.workers.run(it, !is_planned(statement.kind)); },
      [&](const LockRow& it) {
        if (is_worker()) throw SqlError{cluster_.profile.worker_row_lock_sqlstate};
        backend_.locks.lock_rows(it);
      },
      [&](const Read& it) { waiter.read_pages(it); },
      [&](const Truncate& it) { backend_.locks.truncate(statement, it); },
      [&](const Capture& it) {
        if (is_worker()) throw SqlError{"25000"};  // No setting changes in a parallel operation.
        process_.set_level(static_cast<waitlab_level>(it.choice));
      });
}

}  // namespace waitlab::sim
