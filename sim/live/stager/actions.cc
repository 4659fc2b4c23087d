// Performs one action. SQL is run through SPI in the way that PL/pgSQL runs it.
#include <algorithm>
#include <tuple>

#include "hooks/trace/event_classes.h"
#include "sim/live/stager/stager.h"
#include "sim/scenario/series_cursor.h"

extern "C" {
#include <catalog/namespace.h>
#include <executor/spi.h>
#include <replication/message.h>
#include <storage/lmgr.h>
#include <tcop/tcopprot.h>
#include <utils/snapmgr.h>
#include <utils/timeout.h>
}

namespace waitlab::sim::stager {
namespace {

constexpr uint32_t class_of(uint32_t event) { return event >> 24; }
constexpr uint32_t kLockClass = class_of(event_code("Lock", "relation"));
constexpr uint32_t kLwLockClass = class_of(event_code("LWLock", "WALWrite"));
constexpr uint32_t kIoClass = class_of(event_code("IO", "WalSync"));
constexpr uint32_t kClientWrite = event_code("Client", "ClientWrite");

std::array<SPIPlanPtr, kActionsMax> plans;  // Each place that runs a statement keeps its own.
ResourceOwner plan_owner;                   // It outlasts a procedure's commits.
std::array<uint32_t, kActionsMax> failure_turns;
std::array<SeriesCursor, kSeriesMax> series_cursors;

uint32_t number_of(const Action& action) {
  return static_cast<uint32_t>(&action - program->actions.data());
}

std::optional<int64_t> next_length(const Action& wait) {
  for (uint32_t i = 0; i < program->series_count && !IsParallelWorker(); ++i) {
    const Series& it = program->series[i];
    if (it.number != wait.series_number || static_cast<int>(it.client) != client_setting) continue;
    return series_cursors[i].next({program->lengths.data() + it.first_length, it.length_count},
                                  wait.duration_ns);
  }
  return wait.duration_ns;
}

bool may_be_cut_short() { return INTERRUPTS_CAN_BE_PROCESSED(); }

int64_t steady_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// One call, made again if a signal interrupts it, so that a recorder has to join the calls.
void sleep_for(int64_t duration_ns, bool cuttable) {
  const int64_t until_ns = steady_ns() + duration_ns;
  do {
    pg_usleep(std::max<int64_t>((until_ns - steady_ns()) / 1000, 1));
  } while (until_ns - steady_ns() >= 1000 && !(cuttable && QueryCancelPending));
}

// Each version numbers its events in its own way. One that this server lacks becomes an LWLock.
uint32_t event_of(const Action& action) {
  constexpr uint32_t kExtensionClass = class_of(PG_WAIT_EXTENSION);
  constexpr uint32_t kIdsPerClass = 128;
  const uint32_t event_class = class_of(action.event);
  const uint32_t staged = PG_WAIT_LWLOCK | (kFirstStagedTranche + number_of(action));
  if (event_class == class_of(WAITLAB_CLIENT_READ)) return action.event;
  if (!program->wants_true_events) return staged;
  if (event_class == kExtensionClass) return PG_WAIT_EXTENSION;
  for (uint32_t id = 0; id < kIdsPerClass && event_class <= kIoClass; ++id) {
    const uint32_t event = event_class << 24 | id;
    if (pg_strcasecmp(pgstat_get_wait_event(event), action.event_name.data()) == 0) return event;
  }
  return staged;
}

// Runs SQL that the staging needs but the scenario does not state, so no hook may see it.
void run_unseen(const char* sql) {
  const auto hooks = std::tie(post_parse_analyze_hook, planner_hook, ExecutorStart_hook,
                              ExecutorRun_hook, ExecutorFinish_hook, ExecutorEnd_hook);
  const auto saved = std::apply([](auto... hook) { return std::tuple(hook...); }, hooks);
  auto current = hooks;
  current = decltype(saved)();
  PG_TRY();
  {
    SPI_connect();
    SPI_execute(sql, false, 0);
    SPI_finish();
  }
  PG_FINALLY();
  { current = saved; }
  PG_END_TRY();
}

void run_nested(const Action& call, bool atomic) {
  const StagedStatement& statement = program->statements[call.argument];
  if (plan_owner == nullptr) plan_owner = ResourceOwnerCreate(nullptr, "stager");
  SPI_connect_ext(atomic ? 0 : SPI_OPT_NONATOMIC);
  SPIPlanPtr& plan = plans[number_of(call)];
  if (plan == nullptr) {
    plan = SPI_prepare(statement.sql.data(), 0, nullptr);
    SPI_keepplan(plan);
  }
  if (statement.kind == StatementKind::kExpression) {
    // PL/pgSQL evaluates a simple expression from its plan, without an executor.
    ReleaseCachedPlan(SPI_plan_get_cached_plan(plan), CurrentResourceOwner);
  } else {
    const bool may_commit =
        statement.kind == StatementKind::kCall || statement.kind == StatementKind::kDo;
    const SPIExecuteOptions options = {.allow_nonatomic = may_commit,
                                       .owner = may_commit ? plan_owner : nullptr};
    SPI_execute_plan_extended(plan, &options);
  }
  SPI_finish();
}

// A block with EXCEPTION WHEN OTHERS.
void try_nested(const Action& call) {
  MemoryContext context = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  BeginInternalSubTransaction(nullptr);
  MemoryContextSwitchTo(context);
  PG_TRY();
  {
    run_nested(call, /*atomic=*/true);
    ReleaseCurrentSubTransaction();
  }
  PG_CATCH();
  {
    MemoryContextSwitchTo(context);
    ErrorData* error = CopyErrorData();
    FlushErrorState();
    RollbackAndReleaseCurrentSubTransaction();
    CurrentResourceOwner = owner;
    if (error->sqlerrcode == ERRCODE_QUERY_CANCELED) ReThrowError(error);
  }
  PG_END_TRY();
  MemoryContextSwitchTo(context);
  CurrentResourceOwner = owner;
}

void end_transaction(bool commits, bool atomic) {
  SPI_connect_ext(atomic ? 0 : SPI_OPT_NONATOMIC);
  commits ? SPI_commit() : SPI_rollback();
  SPI_finish();
}

// A Gather over a trivial plan. Each worker finds its statement's number in the query text.
void run_workers(const Action& action, StatementKind kind) {
  if (!may_use_workers || IsParallelWorker()) return;
  if (!is_planned(kind)) return run_utility_workers(action);
  const StagedStatement& statement = program->statements[action.argument];
  auto* query = makeNode(Query);
  query->commandType = CMD_SELECT;
  query->jointree = makeNode(FromExpr);
  PlannedStmt* plan = standard_planner(query, statement.sql.data(), 0, nullptr);
  auto* gather = makeNode(Gather);
  gather->plan.lefttree = plan->planTree;
  gather->num_workers = static_cast<int>(action.times);
  gather->rescan_param = -1;
  plan->planTree = &gather->plan;
  plan->parallelModeNeeded = true;

  // Workers take the id that their leader reports.
  pgstat_report_query_id(statement.query_id, true);
  QueryDesc* executor = CreateQueryDesc(plan, statement.sql.data(), GetActiveSnapshot(), nullptr,
                                        None_Receiver, nullptr, nullptr, 0);
  standard_ExecutorStart(executor, 0);
#if PG_VERSION_NUM >= 180000
  standard_ExecutorRun(executor, ForwardScanDirection, 0);
#else
  standard_ExecutorRun(executor, ForwardScanDirection, 0, true);
#endif
  standard_ExecutorFinish(executor);
  standard_ExecutorEnd(executor);
  FreeQueryDesc(executor);
}

void set_capture(uint32_t level) {
  constexpr std::array kLevels = {"off", "stats", "trace"};
  if (program->capture_setting[0] == '\0') return;
  // From this source, a rollback does not undo it.
  SetConfigOption(program->capture_setting.data(), kLevels.at(level), PGC_SUSET, PGC_S_OVERRIDE);
}

[[noreturn]] void fail(const Action& action) {
  const auto& code = action.sqlstate;
  ereport(ERROR, errcode(MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4])),
          errmsg("the scenario states a failure"));
}

void perform(const Action& action, StatementKind kind, bool atomic) {
  switch (action.verb) {
    case Verb::kWait: return perform_wait(action);
    case Verb::kCpu:
      sleep_for(action.duration_ns, may_be_cut_short());
      CHECK_FOR_INTERRUPTS();
      return;
    case Verb::kFail:
      if (action.argument == 0 || ++failure_turns[number_of(action)] == action.argument)
        fail(action);
      return;
    case Verb::kCancel:
      StatementCancelHandler(SIGINT);
      CHECK_FOR_INTERRUPTS();
      return;
    case Verb::kTerminate:
      ereport(FATAL, errcode(ERRCODE_ADMIN_SHUTDOWN), errmsg("the scenario states a termination"));
    case Verb::kHangUp: return waitlab_live_cut_off(client_setting);
    case Verb::kCall:
      for (uint32_t i = 0; i < action.times; ++i) run_nested(action, atomic);
      return;
    case Verb::kTry: return try_nested(action);
    case Verb::kCommit:
    case Verb::kRollback: return end_transaction(action.verb == Verb::kCommit, atomic);
    case Verb::kParallel: return run_workers(action, kind);
    case Verb::kLockRow:
      if (IsAbortedTransactionBlockState()) return;
      return run_unseen(psprintf("SELECT FROM locked WHERE key = %u FOR UPDATE", action.argument));
    default: return set_capture(action.argument);
  }
}

}  // namespace

// The statements change no row, so that clients meet only where the scenario says. This gives the
// commit the same thing to flush that a changed row would.
void write_to_log() {
#if PG_VERSION_NUM >= 170000
  LogLogicalMessage("stager", "", 0, /*transactional=*/true, /*flush=*/false);
#else
  LogLogicalMessage("stager", "", 0, /*transactional=*/true);
#endif
}

void perform_wait(const Action& action) {
  const uint32_t event_class = class_of(action.event);
  const uint32_t event = event_of(action);
  const bool cuttable =
      event_class != kIoClass && event_class != kLwLockClass && may_be_cut_short();
  const bool may_time_out = cuttable && event_class == kLockClass && LockTimeout > 0;
  const bool writes = action.event == kClientWrite && action.verb == Verb::kWait &&
                      may_be_cut_short() && !IsParallelWorker();
  for (uint32_t i = 0; i < action.times; ++i) {
    const std::optional<int64_t> length_ns = next_length(action);
    if (!length_ns) continue;
    CHECK_FOR_INTERRUPTS();
    if (writes) write_to_client();
    if (may_time_out) enable_timeout_after(LOCK_TIMEOUT, LockTimeout);
    waitlab_live_note(number_of(action));
    pgstat_report_wait_start(event);
    sleep_for(*length_ns, cuttable);
    pgstat_report_wait_end();
    if (may_time_out) disable_timeout(LOCK_TIMEOUT, /*keep_indicator=*/true);
    CHECK_FOR_INTERRUPTS();
  }
}

void act(uint32_t statement, Stage stage, bool atomic) {
  if (statement == kNobody) return;
  for (const Action& action : program->actions_of(statement)) {
    if (action.stage == stage) perform(action, program->statements[statement].kind, atomic);
  }
}

void execute(uint32_t statement, bool atomic) {
  const StatementKind kind = program->statements[statement].kind;
  const std::span<const Action> actions = program->actions_of(statement);
  if (modifies_rows(kind)) write_to_log();
  const bool can_queue = !IsParallelWorker() && !IsAbortedTransactionBlockState();
  if (can_queue && std::ranges::count(actions, Stage::kDeferred, &Action::stage) != 0) {
    run_unseen(psprintf("INSERT INTO deferred VALUES (%u)", statement));
  }
  act(statement, Stage::kExecute, atomic);
  if (kind == StatementKind::kUtility || kind == StatementKind::kCopy ||
      kind == StatementKind::kStandalone || kind == StatementKind::kAlter)
    write_to_log();
}

void lock_table_of(uint32_t statement) {
  const uint32_t table = program->statements[statement].table;
  if (table == kNobody || IsAbortedTransactionBlockState()) return;
  LockRelationOid(RelnameGetRelid(psprintf("t%u", table)), AccessShareLock);
}

void forget_plans_of(uint32_t statement) {
  for (const Action& action : program->actions_of(statement)) plans[number_of(action)] = nullptr;
}

}  // namespace waitlab::sim::stager
