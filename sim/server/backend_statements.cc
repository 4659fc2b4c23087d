// Analysing, planning and running statements, and the actions that a scenario gives them.
#include <algorithm>

#include "sim/server/backend.h"

namespace waitlab::sim {
namespace {

// As the order notation spells a utility command, by StatementKind.
constexpr std::array<std::string_view, 27> kCommandTags = {
    "BEGIN",   "COMMIT",  "ROLLBACK", "SAVEPOINT", "RELEASE", "ROLLBACK", "",
    "",        "",        "",         "",          "",        "",         "",
    "UTILITY", "DO",      "CALL",     "COPY",      "VACUUM",  "LOCK",     "ALTER",
    "LISTEN",  "PREPARE", "EXECUTE",  "DECLARE",   "FETCH",   "CLOSE"};

}  // namespace

int64_t query_id_of(const Scenario& scenario, const Statement& statement) {
  if (scenario.settings.query_ids == 0) return 0;
  Digest digest;
  for (const char letter : statement.name) digest.add(static_cast<unsigned char>(letter));
  return static_cast<int64_t>(digest.value() | 1);
}

bool Backend::returns_rows(const Statement& statement) const {
  if (statement.kind == StatementKind::kExecute) return returns_rows(statement_at(statement.of));
  return statement.kind == StatementKind::kSelect || statement.kind == StatementKind::kReturning ||
         statement.kind == StatementKind::kFetch;
}

void Backend::analyze(const Statement& statement, Plan& plan) {
  plan = {};
  involve(statement);
  act(statement, Stage::kParse);
  if (is_planned(statement.kind)) lock_table_of(statement, /*exclusive=*/false);
  session_.analyzed(query_id_of(cluster_.scenario, statement));
  plan.analyzed = true;
  if (!statement.table.empty()) {
    plan.table_version = cluster_.locks.find(statement.table, LockTable::kWholeTable).version;
  }
}

void Backend::revalidate(const Statement& statement, Plan& plan) {
  if (plan.analyzed && is_planned(statement.kind) && !statement.table.empty()) {
    lock_table_of(statement, /*exclusive=*/false);
    const LockTable::Lock& table = cluster_.locks.find(statement.table, LockTable::kWholeTable);
    plan.analyzed = table.version == plan.table_version;
  }
  if (!plan.analyzed) analyze(statement, plan);
}

void Backend::build_plan(const Statement& statement, Plan& plan) {
  if (plan.built || !is_planned(statement.kind)) return;
  session_.enter(WAITLAB_PLANNER, query_id_of(cluster_.scenario, statement), 0);
  act(statement, Stage::kPlan);
  session_.leave();
  plan.built = true;
}

Backend::Executor Backend::start_executor(const Statement& statement, bool has_query_id) {
  Executor executor = {&statement, addresses_.take(), statement.rows,
                       has_query_id ? query_id_of(cluster_.scenario, statement) : 0};
  involve(statement);
  session_.enter(WAITLAB_EXECUTOR_START, executor.query_id, executor.address.value());
  act(statement, Stage::kStart);
  session_.leave();
  return executor;
}

uint32_t Backend::run_executor(Executor& executor, uint32_t row_limit, Destination destination) {
  const Statement& statement = *executor.statement;
  session_.enter(WAITLAB_EXECUTOR_RUN, executor.query_id, executor.address.value());
  if (destination == Destination::kClient) session_.reply('T');
  const bool had_crew = crew_ != nullptr;
  if (!std::exchange(executor.has_run, true)) {
    transaction_.wrote = transaction_.wrote || modifies_rows(statement.kind);
    transaction_.deferred.push_back(&statement);
    act(statement, Stage::kExecute);
  }
  const uint32_t row_count = std::min(executor.rows_left, row_limit != 0 ? row_limit : UINT32_MAX);
  executor.rows_left -= row_count;
  if (destination != Destination::kNowhere && row_count != 0) {
    for (uint32_t row = 0; row < row_count; ++row) session_.reply('D');
    act(statement, Stage::kSend);
  }
  if (!had_crew) join_workers();
  session_.leave();
  return row_count;
}

void Backend::end_executor(Executor& executor) {
  session_.enter(WAITLAB_EXECUTOR_FINISH, executor.query_id, executor.address.value());
  session_.leave();
  session_.enter(WAITLAB_EXECUTOR_END, executor.query_id, executor.address.value());
  act(*executor.statement, Stage::kCleanup);
  session_.leave();
}

uint32_t Backend::run_whole(const Statement& statement) {
  Executor executor = start_executor(statement);
  const uint32_t row_count = run_executor(executor, 0, Destination::kNowhere);
  end_executor(executor);
  return row_count;
}

// Returns how many rows it has for the client.
uint32_t Backend::run_utility(const Statement& statement) {
  involve(statement);
  session_.enter(WAITLAB_UTILITY, query_id_of(cluster_.scenario, statement), 0,
                 kCommandTags[static_cast<size_t>(statement.kind)]);
  const uint32_t outer_atomic_depth = atomic_depth_;
  if (statement.kind != StatementKind::kDo && statement.kind != StatementKind::kCall)
    ++atomic_depth_;
  const uint32_t row_count = run_utility_body(statement);
  atomic_depth_ = outer_atomic_depth;
  session_.leave();
  return row_count;
}

uint32_t Backend::run_utility_body(const Statement& statement) {
  using enum StatementKind;
  const StatementKind kind = statement.kind;
  if (kind == kLock && !is_in_block()) throw SqlError{"25P01"};
  if (kind == kVacuum && (is_in_block() || transaction_.pipelining)) throw SqlError{"25001"};
  if (kind == kVacuum) end_transaction_inside_statement(/*commits=*/true);
  if (kind == kDo) {
    // An anonymous block is compiled afresh each time.
    for (const Step& action : statement.actions) function_plans_.erase(&action);
  }
  lock_table_of(statement, /*exclusive=*/kind == kLock || kind == kAlter);
  transaction_.deferred.push_back(&statement);
  act(statement, Stage::kExecute);

  transaction_.wrote = transaction_.wrote || kind == kUtility || kind == kAlter || kind == kCopy;
  if (kind == kAlter && !statement.table.empty()) {
    ++cluster_.locks.find(statement.table, LockTable::kWholeTable).version;
  }
  if (kind == kVacuum) end_transaction_inside_statement(/*commits=*/true);
  if (kind == kCopy) receive_copy_data(statement);
  if (controls_transaction(kind)) ask(kind);
  return needs_subject(kind) ? run_prepared_or_cursor(statement) : 0;
}

// Both kinds of object go by the name of the statement that they are of.
uint32_t Backend::run_prepared_or_cursor(const Statement& statement) {
  const Statement& subject = statement_at(statement.of);
  Plan plan;
  if (statement.kind == StatementKind::kPrepare) {
    analyze(subject, plan);
    if (!sql_prepared_.emplace(&subject, plan).second) throw SqlError{"42P05"};
    return 0;
  }
  if (statement.kind == StatementKind::kExecute) {
    const auto found = sql_prepared_.find(&subject);
    if (found == sql_prepared_.end()) throw SqlError{"26000"};
    revalidate(subject, found->second);
    build_plan(subject, found->second);
    return run_whole(subject);
  }
  if (statement.kind == StatementKind::kDeclare) {
    if (!is_in_block()) throw SqlError{"25P01"};
    // Version 15 gives a cursor's query no id, and calls no hook for it.
    const bool has_query_id = cluster_.scenario.settings.server_version >= 18;
    if (has_query_id) analyze(subject, plan);
    build_plan(subject, plan);
    const PortalPointer cursor = create_portal(subject.name, subject, kBackground);
    cursor->executor = start_executor(subject, has_query_id);
    return 0;
  }
  const PortalPointer cursor = find_portal(subject.name, /*is_cursor=*/true);
  if (!cursor) throw SqlError{"34000"};
  if (statement.kind == StatementKind::kClose) {
    drop_portal(cursor);
    return 0;
  }
  if (cursor->failed) throw SqlError{"55000"};
  may_use_workers_ = false;
  cursor->failed = true;  // Unless the fetch returns.
  const uint32_t row_count = run_executor(*cursor->executor, statement.rows, Destination::kNowhere);
  cursor->failed = false;
  return row_count;
}

// As PL/pgSQL does: each place that runs a statement keeps its own plan.
void Backend::run_nested(const Step& call) {
  const Statement& statement = statement_at(call.target);
  const Nesting outer = process_.nesting;
  if (outer == Nesting::kTopLevel) {
    process_.nesting = session_.frame_count() == 0 ? Nesting::kTrigger : Nesting::kNested;
  }
  Plan& plan = function_plans_[&call];
  revalidate(statement, plan);
  build_plan(statement, plan);
  if (!is_planned(statement.kind)) {
    run_utility(statement);
  } else if (statement.kind != StatementKind::kExpression) {
    run_whole(statement);
  }
  process_.nesting = outer;
}

// A block with an EXCEPTION clause.
void Backend::try_nested(const Step& call) {
  const size_t frame_count = session_.frame_count();
  const Label label = process_.label;
  const Nesting nesting = process_.nesting;
  const uint32_t outer_atomic_depth = atomic_depth_++;
  begin_savepoint();
  std::optional<SqlError> error;
  try {
    run_nested(call);
  } catch (const SqlError& thrown) {
    error = thrown;
  }
  atomic_depth_ = outer_atomic_depth;
  if (!error) return release_savepoint();

  session_.unwind_to(frame_count);
  process_.label = label;
  process_.nesting = nesting;
  process_.clean_up_after_error();
  abort_savepoint();
  transaction_.savepoints.pop_back();
  // WHEN OTHERS does not catch a cancellation.
  if (error->sqlstate == "57014") throw SqlError{error->sqlstate};
}

void Backend::act(const Statement& statement, Stage stage) {
  for (const Step& action : statement.actions) {
    if (action.stage == stage) perform(statement, action);
  }
}

void Backend::perform(const Statement& statement, const Step& action) {
  // A worker can neither write nor start a subtransaction or more workers.
  const bool in_worker = process_.state.leader_pid != 0;
  switch (action.verb) {
    case Verb::kWait:
      for (uint32_t i = 0; i < action.times; ++i) {
        stated_wait(action.event, cluster_.draw(action.duration));
      }
      return;
    case Verb::kCpu: return stated_wait(0, cluster_.draw(action.duration));
    case Verb::kFail: throw SqlError{action.name.empty() ? "P0001" : action.name};
    case Verb::kCall:
      for (uint32_t i = 0; i < action.times; ++i) run_nested(action);
      return;
    case Verb::kTry:
      if (in_worker) throw SqlError{"25000"};
      return try_nested(action);
    case Verb::kCommit:
    case Verb::kRollback:
      if (in_worker || is_in_block() || atomic_depth_ != 0 ||
          !session_.is_inside_only_utilities()) {
        throw SqlError{"2D000"};
      }
      if (action.verb == Verb::kCommit) return commit_inside_procedure();
      return end_transaction_inside_statement(/*commits=*/false);
    case Verb::kParallel: return run_workers(action);
    case Verb::kLockRow:
      // Version 15 refuses a worker's row lock with an internal error.
      if (in_worker)
        throw SqlError{cluster_.scenario.settings.server_version < 18 ? "XX000" : "25000"};
      return lock_rows(action);
    case Verb::kRead: return read_pages(action);
    case Verb::kTruncate: return truncate(statement, action);
    default: return process_.set_level(static_cast<waitlab_level>(action.option));
  }
}

}  // namespace waitlab::sim
