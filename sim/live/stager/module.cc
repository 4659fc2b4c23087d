// The stages that hooks can reach. The stager is loaded before the extension, so that its hooks run
// inside the extension's frames.
#include <algorithm>
#include <utility>

#include "sim/live/stager/stager.h"

extern "C" {
#include <commands/trigger.h>
#include <utils/fmgrprotos.h>
#include <utils/inval.h>

PG_MODULE_MAGIC;
PGDLLEXPORT void _PG_init();  // NOLINT(bugprone-reserved-identifier): the server calls this name.
}

namespace waitlab::sim::stager {

const Program* program;
bool may_use_workers;
int client_setting = -1;

namespace {

const PQcommMethods* socket_transport;
PQcommMethods staged_transport;
uint32_t reply_count;
bool has_just_committed;

std::array<uint32_t, kStatementsMax> involved;
size_t involved_count;
uint32_t running_copy = kNobody;
uint32_t running_vacuum = kNobody;
uint32_t vacuum_commit_count;

// The server copies a statement's location from its query to its plan, and needs it for nothing
// that matters here. So from parse analysis on, that field holds the statement's number.
constexpr int as_location(uint32_t statement) { return -2 - static_cast<int>(statement); }
constexpr uint32_t from_location(int location) {
  return location <= -2 ? static_cast<uint32_t>(-2 - location) : kNobody;
}

uint32_t from_text(const char* text) {
  const char* comment = std::strstr(text, "/*");
  return comment == nullptr ? kNobody
                            : static_cast<uint32_t>(std::strtol(comment + 2, nullptr, 10));
}

uint32_t statement_of(const QueryDesc* executor) {
  const uint32_t statement = from_location(executor->plannedstmt->stmt_location);
  return statement == kNobody && program != nullptr ? from_text(executor->sourceText) : statement;
}

template <typename... Rest>
void after_analysis(ParseState* parse_state, Query* query, Rest... /*rest*/) {
  if (program == nullptr) return;
  uint32_t statement = from_location(query->stmt_location);
  if (statement == kNobody) {
    statement = from_text(parse_state->p_sourcetext + std::max(query->stmt_location, 0));
  }
  // The query inside a PREPARE has the PREPARE's text.
  const StagedStatement& outer = program->statements.at(statement);
  if (is_of_another(outer.kind) && query->commandType != CMD_UTILITY) statement = outer.of;
  const StagedStatement& staged = program->statements[statement];
  query->stmt_location = as_location(statement);
  query->queryId = staged.query_id;
  if (declares_cursor(staged.kind)) {
    Node* inner = castNode(DeclareCursorStmt, query->utilityStmt)->query;
    castNode(Query, inner)->stmt_location = as_location(staged.of);
  }
  involve(statement);
  act(statement, Stage::kParse);
}

template <typename... Rest>
PlannedStmt* plan(Query* query, Rest... rest) {
  const bool is_in_trigger = DatumGetInt32(pg_trigger_depth(nullptr)) != 0;
  if (ActivePortal == nullptr && debug_query_string != nullptr && !is_in_trigger) {
    may_use_workers = false;
  }
  act(from_location(query->stmt_location), Stage::kPlan);
  return standard_planner(query, rest...);
}

void start_executor(QueryDesc* executor, int flags) {
  const uint32_t statement = statement_of(executor);
  if (!IsParallelWorker()) involve(statement);
  act(statement, Stage::kStart);
  standard_ExecutorStart(executor, flags);
}

template <typename... Rest>
void run_executor(QueryDesc* executor, ScanDirection direction, uint64 row_limit, Rest... rest) {
  const uint32_t statement = statement_of(executor);
  const CommandDest destination = executor->dest->mydest;
  const bool is_for_client =
      destination == DestRemote || destination == DestRemoteExecute || destination == DestCopyOut;
  if (is_for_client || row_limit != 0) {
    may_use_workers = row_limit == 0;
  } else if (ActivePortal != nullptr &&
             list_member_ptr(ActivePortal->stmts, executor->plannedstmt)) {
    const bool is_cursor = ActivePortal->visible && ActivePortal->strategy == PORTAL_ONE_SELECT;
    may_use_workers = !is_cursor;
  }
  // A worker's plan has no function that would do it.
  if (destination == DestTupleQueue && statement != kNobody) execute(statement);
  standard_ExecutorRun(executor, direction, row_limit, rest...);
  if (is_for_client && executor->estate->es_processed != 0) act(statement, Stage::kSend);
}

void end_executor(QueryDesc* executor) {
  act(statement_of(executor), Stage::kCleanup);
  standard_ExecutorEnd(executor);
}

template <typename... Rest>
bool is_top_level(const char* /*text*/, bool /*is_read_only*/, ProcessUtilityContext context,
                  Rest... /*rest*/) {
  return context == PROCESS_UTILITY_TOPLEVEL;
}

template <typename... Rest>
void run_utility(PlannedStmt* plan, Rest... rest) {
  using enum StatementKind;
  const uint32_t statement = from_location(plan->stmt_location);
  if (statement == kNobody) return standard_ProcessUtility(plan, rest...);
  const StatementKind kind = program->statements[statement].kind;
  const bool locks_its_table = kind == kLock || kind == kAlter;
  may_use_workers |= is_top_level(rest...);
  involve(statement);
  if (kind == kCopy) running_copy = statement;
  if (kind == kVacuum) {
    running_vacuum = statement;
    vacuum_commit_count = 0;
  } else if (kind != kDo && kind != kCall && !locks_its_table && !commits_at_once(kind)) {
    lock_table_of(statement);
    execute(statement);
  }
  standard_ProcessUtility(plan, rest...);
  if (commits_at_once(kind)) lock_table_of(statement);
  if (locks_its_table || commits_at_once(kind)) execute(statement);
}

void act_for_all_involved(Stage stage) {
  for (size_t i = 0; i < involved_count; ++i) act(involved[i], stage);
}

void on_commit(XactEvent event, void* /*argument*/) {
  if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
    // VACUUM does its work in its second transaction.
    if (running_vacuum != kNobody && ++vacuum_commit_count == 2) {
      lock_table_of(running_vacuum);
      execute(running_vacuum);
      AfterTriggerFireDeferred();
      // A real table would have given it something to log, where this empty one may not.
      if (TransactionIdIsValid(GetTopTransactionIdIfAny())) write_to_log();
    }
    // This stage stands for the writing of the commit record, which nothing interrupts.
    // HOLD_INTERRUPTS() increments a volatile, which C++20 deprecates.
    InterruptHoldoffCount = InterruptHoldoffCount + 1;
    act_for_all_involved(Stage::kCommit);
    InterruptHoldoffCount = InterruptHoldoffCount - 1;
  }
  has_just_committed = event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE;
}

// The transaction's own callback comes while it still has its locks.
void on_release(ResourceReleasePhase phase, bool /*commits*/, bool /*is_top*/, void* /*argument*/) {
  if (phase != RESOURCE_RELEASE_AFTER_LOCKS || !std::exchange(has_just_committed, false)) return;
  act_for_all_involved(Stage::kAfterCommit);
  involved_count = 0;
}

void on_abort(XactEvent event, void* /*argument*/) {
  if (event != XACT_EVENT_ABORT) return;
  act_for_all_involved(Stage::kAbort);
  involved_count = 0;
  running_vacuum = kNobody;
}

void on_invalidation(Datum /*argument*/, Oid relation) {
  if (program == nullptr || relation < kFirstCatchUpRelation || !pq_is_reading_msg()) return;
  const uint32_t action = relation - kFirstCatchUpRelation;
  // Every backend receives the message.
  if (action < program->action_count &&
      static_cast<int>(program->actions[action].argument) == client_setting) {
    perform_wait(program->actions[action]);
  }
}

void apply_timeouts() {
  for (const Timeout& timeout : std::span(program->timeouts).first(program->timeout_count)) {
    if (timeout.after_reply == reply_count && static_cast<int>(timeout.client) == client_setting) {
      const std::array settings = {&StatementTimeout, &LockTimeout, &IdleSessionTimeout,
                                   &IdleInTransactionSessionTimeout};
      *settings.at(static_cast<size_t>(timeout.kind)) = timeout.milliseconds;
    }
  }
}

bool ends_stored_batch() {
  return std::ranges::any_of(
      std::span(program->last_rows).first(program->last_row_count), [](const LastRow& it) {
        return it.reply == reply_count && static_cast<int>(it.client) == client_setting;
      });
}

int send_reply(char type, const char* body, size_t size) {
  const int result = socket_transport->putmessage(type, body, size);
  if (program == nullptr || std::strchr("RSKN", type) != nullptr) return result;
  ++reply_count;
  apply_timeouts();
  if (type == 'D' && ends_stored_batch()) {
    act(from_location(linitial_node(PlannedStmt, ActivePortal->stmts)->stmt_location),
        Stage::kSend);
  }
  // A Describe shows only how many parameters its statement has: one more than its number.
  if (type == 't' && body[1] != 0 && program->statements.at(body[1] - 1).returns_rows) {
    act(body[1] - 1, Stage::kBind);
  }
  return result;
}

// PostgreSQL 15 would give the number that a worker has just left to the next one, whose ring would
// replace this one's. Nobody else runs meanwhile, so this needs no lock.
void put_process_number_last(int /*status*/, Datum /*argument*/) {
#if PG_VERSION_NUM < 160000
  PGPROC* const own = ProcGlobal->bgworkerFreeProcs;
  if (own == nullptr || own->links.next == nullptr) return;
  ProcGlobal->bgworkerFreeProcs = reinterpret_cast<PGPROC*>(own->links.next);
  SHM_QUEUE* last = std::exchange(own->links.next, nullptr);
  while (last->next != nullptr) last = last->next;
  last->next = &own->links;
#endif
}

void assign_client(int client, void* /*extra*/) {
  if (client < 0 || program != nullptr) return;
  program = static_cast<const Program*>(waitlab_live_attachment());
  if (IsParallelWorker()) on_proc_exit(put_process_number_last, 0);
  // The newest callback runs first, so this one precedes the recorder's.
  RegisterXactCallback(on_abort, nullptr);
}

void install() {
  DefineCustomIntVariable("waitlab_stager.client", "Which of the scenario's clients this serves.",
                          nullptr, &client_setting, -1, -1, INT_MAX, PGC_SUSET, 0, nullptr,
                          assign_client, nullptr);
  for (uint32_t action = 0; action < kActionsMax; ++action) {
    LWLockRegisterTranche(
        static_cast<int>(kFirstStagedTranche + action),
        MemoryContextStrdup(TopMemoryContext, psprintf("%s%u", kStagedPrefix, action)));
  }
  // The settings file cannot ask for these without a higher wal_level, at which a LOCK writes WAL.
  if (max_wal_senders == 0) SetConfigOption("max_wal_senders", "8", PGC_POSTMASTER, PGC_S_OVERRIDE);
  post_parse_analyze_hook = after_analysis;
  planner_hook = plan;
  ExecutorStart_hook = start_executor;
  ExecutorRun_hook = run_executor;
  ExecutorEnd_hook = end_executor;
  ProcessUtility_hook = run_utility;
  RegisterXactCallback(on_commit, nullptr);
  RegisterResourceReleaseCallback(on_release, nullptr);
  CacheRegisterRelcacheCallback(on_invalidation, 0);
  socket_transport = PqCommMethods;
  staged_transport = *PqCommMethods;
  staged_transport.putmessage = send_reply;
  PqCommMethods = &staged_transport;
}

}  // namespace

void write_to_client() {
  constexpr char kStatus[] = "waitlab_stager.writes\0on";
  socket_transport->putmessage('S', kStatus, sizeof kStatus);
  pq_flush();
  CHECK_FOR_INTERRUPTS();
}

void involve(uint32_t statement) {
  // A block that has failed as a whole has had its abort, and has no end still to come.
  if (statement == kNobody || (IsAbortedTransactionBlockState() && !IsSubTransaction())) return;
  const std::span known(involved.data(), involved_count);
  if (std::ranges::count(known, statement) == 0) involved[involved_count++] = statement;
}

// The input function of the column that COPY fills, so it runs once for each CopyData.
WAITLAB_SQL_FUNCTION(stage_copy_data) {
  act(running_copy, Stage::kSend);
  PG_RETURN_INT32(0);
}

}  // namespace waitlab::sim::stager

void _PG_init() { waitlab::sim::stager::install(); }
