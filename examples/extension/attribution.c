/*
 * Charges each wait in a ring to a statement, by the reference patch's rule.
 *
 * A wait belongs to the statement that began last.  The hard case is a wait between two
 * statements, such as for a table lock in parse analysis, which comes before the
 * statement's first marker.  Such a wait is held until a later marker decides it.
 *
 * A fence is a marker that ends all statements: idleness, or the end of a transaction.
 * The records between two fences are a stretch.
 *
 * Markers cannot always tell, so the rule is sometimes wrong.  `waitlab hunt` finds
 * where.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/wait_event.h"

#include "wait_tracer.h"

typedef enum AccountKind
{
	ACCOUNT_UNATTRIBUTED, /* the ring has lost the start of whatever waited */
	ACCOUNT_STATEMENT,
	ACCOUNT_BEFORE_STATEMENT, /* the statement's, before its first marker */
	ACCOUNT_IDLE,
	ACCOUNT_NO_STATEMENT, /* a request that ended before any statement began */
	ACCOUNT_HELD
} AccountKind;

typedef struct Account
{
	AccountKind kind;
	int64 position; /* of the marker that opened it, if one did */
	int64 query_id;
} Account;

typedef struct ChargeScan
{
	Account *accounts; /* one for each record, though only a wait's is used */
	int stretch_start; /* index of the first record after the last fence */
	Account current;
	Account last_statement;
	int utility_depth;
	bool may_continue;	/* the next start marker is of last_statement, not of a new one */
	bool has_statement; /* one has begun in this stretch */
	bool follows_idle;
	bool commit_is_owed; /* the client paused between a statement and its commit */
	bool follows_owed_commit;
} ChargeScan;

static void
release_held(ChargeScan *scan, int end, Account account)
{
	for (int i = scan->stretch_start; i < end; i++)
	{
		if (scan->accounts[i].kind == ACCOUNT_HELD)
			scan->accounts[i] = account;
	}
}

static void
take_wait(ChargeScan *scan, int index, uint32 event)
{
	bool is_for_client = (event & 0xFF000000) == PG_WAIT_CLIENT;

	scan->accounts[index] = scan->current;
	if (!is_for_client && scan->stretch_start > 0 && !scan->has_statement)
		scan->accounts[index].kind = ACCOUNT_HELD;
}

static void
take_start(ChargeScan *scan, int index, const Record *marker, int64 position)
{
	bool is_outermost = marker->detail == 0 && scan->utility_depth == 0;

	if (is_outermost && (marker->kind == RECORD_QUERY_START || !scan->may_continue))
	{
		if (!scan->has_statement)
			release_held(scan, index,
						 (Account){ACCOUNT_BEFORE_STATEMENT, position, marker->value});
		scan->last_statement = (Account){ACCOUNT_STATEMENT, position, marker->value};
		scan->current = scan->last_statement;
		scan->has_statement = true;
	}
	if (is_outermost)
		scan->may_continue = marker->kind != RECORD_EXEC_START;
	if (marker->kind == RECORD_UTILITY_START)
		scan->utility_depth++;
}

static void
take_utility_end(ChargeScan *scan, const Record *marker)
{
	/* The ring may have lost the start. */
	scan->utility_depth = Max(scan->utility_depth - 1, 0);
	if (marker->detail == 0 && scan->utility_depth == 0)
		scan->may_continue = false;
}

static void
take_fence(ChargeScan *scan, int index, RecordKind fence, int64 position)
{
	bool is_idle = fence == RECORD_IDLE || fence == RECORD_IDLE_IN_TRANSACTION;
	bool is_owed_commit =
		scan->commit_is_owed && !scan->has_statement && fence == RECORD_TXN_COMMIT;

	if (is_owed_commit || scan->follows_owed_commit)
		release_held(scan, index, scan->last_statement);
	else if (scan->follows_idle && !is_idle)
		release_held(scan, index, (Account){ACCOUNT_NO_STATEMENT});
	else
		release_held(scan, index, scan->current);

	scan->stretch_start = index + 1;
	scan->follows_idle = is_idle;
	scan->follows_owed_commit = is_owed_commit;
	scan->commit_is_owed = fence == RECORD_IDLE_IN_TRANSACTION && scan->has_statement;
	scan->has_statement = false;
	scan->may_continue = false;
	/* What follows a commit is still the statement's cleanup. */
	if (fence != RECORD_TXN_COMMIT)
	{
		scan->utility_depth = 0;
		scan->current = (Account){ACCOUNT_IDLE, position};
	}
}

static Account *
charge_waits(const Trace *trace)
{
	ChargeScan scan = {.accounts = palloc0(trace->count * sizeof(Account))};

	for (int i = 0; i < trace->count; i++)
	{
		const Record *record = &trace->records[i];

		switch (record->kind)
		{
			case RECORD_WAIT:
				take_wait(&scan, i, record->detail);
				break;
			case RECORD_QUERY_START:
			case RECORD_EXEC_START:
			case RECORD_UTILITY_START:
				take_start(&scan, i, record, trace->positions[i]);
				break;
			case RECORD_EXEC_END:
				break;
			case RECORD_UTILITY_END:
				take_utility_end(&scan, record);
				break;
			case RECORD_TXN_COMMIT:
			case RECORD_TXN_ABORT:
			case RECORD_IDLE:
			case RECORD_IDLE_IN_TRANSACTION:
				/* A commit inside a procedure does not end the CALL. */
				if (record->detail == 0)
					take_fence(&scan, i, record->kind, trace->positions[i]);
				break;
		}
	}
	release_held(&scan, trace->count,
				 scan.follows_owed_commit ? scan.last_statement : scan.current);
	return scan.accounts;
}

static const char *
bucket_name(const Account *account)
{
	switch (account->kind)
	{
		case ACCOUNT_UNATTRIBUTED:
			return "<unattributed>";
		case ACCOUNT_IDLE:
			return "<idle>";
		case ACCOUNT_NO_STATEMENT:
			return "<no-statement>";
		default:
			Assert(account->kind != ACCOUNT_HELD);
			return psprintf(INT64_FORMAT, account->position);
	}
}

static void
put_charge(ReturnSetInfo *result, int64 position, const Record *wait,
		   const Account *account)
{
	bool is_early = account->kind == ACCOUNT_BEFORE_STATEMENT;
	bool is_nobody = !is_early && account->kind != ACCOUNT_STATEMENT;
	Datum values[] = {
		Int64GetDatum(position),
		Int64GetDatum(account->position),
		CStringGetTextDatum(bucket_name(account)),
		Int64GetDatum(account->position),
		Int64GetDatum(account->query_id),
		CStringGetTextDatum(is_early ? "pre" : "statement"),
		CStringGetTextDatum(pgstat_get_wait_event_type(wait->detail)),
		CStringGetTextDatum(pgstat_get_wait_event(wait->detail)),
		Float8GetDatum(wait->value / 1e3),
	};
	/* statement_seq, query_id and phase are only a statement's. */
	bool nulls[lengthof(values)] = {[3] = is_nobody, [4] = is_nobody, [5] = is_nobody};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(wait_tracer_charges);

Datum
wait_tracer_charges(PG_FUNCTION_ARGS)
{
	Trace trace = ring_read(PG_GETARG_INT32(0));
	Account *accounts = charge_waits(&trace);

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < trace.count; i++)
	{
		if (trace.records[i].kind == RECORD_WAIT)
			put_charge((ReturnSetInfo *) fcinfo->resultinfo, trace.positions[i],
					   &trace.records[i], &accounts[i]);
	}
	return (Datum) 0;
}
