/*
 * Markers: records that say where statements and transactions begin and end, so that a
 * reader of the ring can tell whose waits lie between them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "optimizer/planner.h"
#include "parser/analyze.h"
#include "storage/ipc.h"
#include "tcop/utility.h"

#include "wait_tracer.h"

/* How many planner and executor calls, and how many utility commands, are running. */
static int executor_depth;
static int utility_depth;

/* A statement has ended, and neither another one nor an idle marker has followed. */
static bool is_after_statement;

static post_parse_analyze_hook_type prev_post_parse_analyze;
static planner_hook_type next_planner;
static ExecutorStart_hook_type next_ExecutorStart;
static ExecutorRun_hook_type next_ExecutorRun;
static ExecutorFinish_hook_type next_ExecutorFinish;
static ExecutorEnd_hook_type next_ExecutorEnd;
static ProcessUtility_hook_type next_ProcessUtility;

/* Makes the call one level deeper, and comes back up even if it raises an error. */
#define NESTED(call)                                                                     \
	do                                                                                   \
	{                                                                                    \
		executor_depth++;                                                                \
		PG_TRY();                                                                        \
		{                                                                                \
			call;                                                                        \
		}                                                                                \
		PG_FINALLY();                                                                    \
		{                                                                                \
			executor_depth--;                                                            \
		}                                                                                \
		PG_END_TRY();                                                                    \
	} while (0)

static void
mark(RecordKind kind, int64 query_id, int depth)
{
	if (my_ring != NULL)
	{
		Record record = {kind, depth, clock_ns(), query_id};

		ring_append(my_ring, &record);
	}
}

static void
mark_start(RecordKind kind, int64 query_id)
{
	follow_capture_setting();
	mark(kind, query_id, executor_depth);
	is_after_statement = false;
}

static void
mark_end(RecordKind kind, int64 query_id)
{
	mark(kind, query_id, executor_depth);
	if (executor_depth == 0 && utility_depth == 0)
		is_after_statement = true;
}

/* For when the backend starts to wait for its client. */
void
mark_if_idle(void)
{
	if (!is_after_statement || utility_depth > 0)
		return;
	mark(IsTransactionState() ? RECORD_IDLE_IN_TRANSACTION : RECORD_IDLE, 0, 0);
	is_after_statement = false;
}

/* For a new ring. */
void
markers_restart(void)
{
	is_after_statement = false;
}

static void
tracer_post_parse_analyze(ParseState *state, Query *query, JumbleState *jumble)
{
	/* An earlier hook may be the one that computes the query id. */
	if (prev_post_parse_analyze)
		prev_post_parse_analyze(state, query, jumble);
	mark_start(RECORD_QUERY_START, query->queryId);
}

static PlannedStmt *
tracer_planner(Query *query, const char *text, int options, ParamListInfo parameters)
{
	PlannedStmt *plan;

	NESTED(plan = next_planner(query, text, options, parameters));
	return plan;
}

static void
tracer_ExecutorStart(QueryDesc *query, int flags)
{
	mark_start(RECORD_EXEC_START, query->plannedstmt->queryId);
	NESTED(next_ExecutorStart(query, flags));
}

#if PG_VERSION_NUM >= 180000
static void
tracer_ExecutorRun(QueryDesc *query, ScanDirection direction, uint64 count)
{
	NESTED(next_ExecutorRun(query, direction, count));
}
#else
static void
tracer_ExecutorRun(QueryDesc *query, ScanDirection direction, uint64 count, bool once)
{
	NESTED(next_ExecutorRun(query, direction, count, once));
}
#endif

static void
tracer_ExecutorFinish(QueryDesc *query)
{
	NESTED(next_ExecutorFinish(query));
}

static void
tracer_ExecutorEnd(QueryDesc *query)
{
	int64 query_id = query->plannedstmt->queryId;

	NESTED(next_ExecutorEnd(query));
	mark_end(RECORD_EXEC_END, query_id);
}

static void
tracer_ProcessUtility(PlannedStmt *statement, const char *text, bool read_only_tree,
					  ProcessUtilityContext context, ParamListInfo parameters,
					  QueryEnvironment *environment, DestReceiver *destination,
					  QueryCompletion *completion)
{
	/* A command that rolls back frees its own statement. */
	int64 query_id = statement->queryId;

	mark_start(RECORD_UTILITY_START, query_id);
	utility_depth++;
	PG_TRY();
	{
		next_ProcessUtility(statement, text, read_only_tree, context, parameters,
							environment, destination, completion);
		/* The command may have been SET wait_tracer.capture. */
		follow_capture_setting();
	}
	PG_FINALLY();
	{
		utility_depth--;
		mark_end(RECORD_UTILITY_END, query_id);
	}
	PG_END_TRY();
}

static void
tracer_transaction_event(XactEvent event, void *argument)
{
	/* A FATAL error unwinds nothing, but it does end every command. */
	int depth = proc_exit_inprogress ? 0 : utility_depth;

	switch (event)
	{
		case XACT_EVENT_COMMIT:
		case XACT_EVENT_PARALLEL_COMMIT:
		case XACT_EVENT_PREPARE:
			mark(RECORD_TXN_COMMIT, 0, depth);
			break;
		case XACT_EVENT_ABORT:
		case XACT_EVENT_PARALLEL_ABORT:
			mark(RECORD_TXN_ABORT, 0, depth);
			break;
		default:
			return;
	}
	if (depth == 0)
		is_after_statement = true;
}

void
markers_install(void)
{
	prev_post_parse_analyze = post_parse_analyze_hook;
	post_parse_analyze_hook = tracer_post_parse_analyze;

	/* Each of ours goes on to an earlier extension's hook, or else to the server. */
	next_planner = planner_hook ? planner_hook : standard_planner;
	planner_hook = tracer_planner;
	next_ExecutorStart = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = tracer_ExecutorStart;
	next_ExecutorRun = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = tracer_ExecutorRun;
	next_ExecutorFinish =
		ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish;
	ExecutorFinish_hook = tracer_ExecutorFinish;
	next_ExecutorEnd = ExecutorEnd_hook ? ExecutorEnd_hook : standard_ExecutorEnd;
	ExecutorEnd_hook = tracer_ExecutorEnd;
	next_ProcessUtility =
		ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = tracer_ProcessUtility;

	RegisterXactCallback(tracer_transaction_event, NULL);
}
