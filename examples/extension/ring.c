/*
 * The ring: one writer that never waits, and any number of readers.
 *
 * The writer overwrites the oldest record, perhaps while somebody is copying it.  So each
 * cell has a stamp.  The writer clears the stamp, changes the record, and then stamps the
 * cell with the record's position.  A reader keeps its copy only if it saw the stamp that
 * it expected both before and after copying.
 *
 * That takes four barriers.  On x86 none of them is an instruction, so a missing one can
 * pass every test there, and then fail on ARM.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/wait_event.h"

#include "wait_tracer.h"

static const char *const marker_names[] = {
	[RECORD_QUERY_START] = "QueryStart",
	[RECORD_EXEC_START] = "ExecStart",
	[RECORD_EXEC_END] = "ExecEnd",
	[RECORD_UTILITY_START] = "UtilityStart",
	[RECORD_UTILITY_END] = "UtilityEnd",
	[RECORD_TXN_COMMIT] = "TxnCommit",
	[RECORD_TXN_ABORT] = "TxnAbort",
	[RECORD_IDLE] = "Idle",
	[RECORD_IDLE_IN_TRANSACTION] = "IdleInTransaction",
};

void
ring_claim(Ring *ring)
{
	Assert(LWLockHeldByMeInMode(tracer_lock, LW_EXCLUSIVE));
	ring->owner_pid = MyProcPid;
	pg_atomic_init_u64(&ring->head, 0);
	/* The last owner's stamps are the very ones that readers will expect of us. */
	memset(ring->cells, 0, ring_capacity() * sizeof(RingCell));
}

void
ring_append(Ring *ring, const Record *record)
{
	uint64 position = pg_atomic_read_u64(&ring->head);
	RingCell *cell = &ring->cells[position % ring_capacity()];

	pg_atomic_write_u64(&cell->stamp, 0);
	pg_write_barrier(); /* whoever sees a new field sees the stamp cleared */
	cell->record.kind = record->kind;
	cell->record.detail = record->detail;
	cell->record.timestamp_ns = record->timestamp_ns;
	cell->record.value = record->value;
	pg_write_barrier(); /* whoever sees the new stamp sees every new field */
	pg_atomic_write_u64(&cell->stamp, position + 1);
	pg_atomic_write_u64(&ring->head, position + 1);
}

/* Returns false if the cell did not hold that position throughout the copy. */
static bool
copy_record(Ring *ring, uint64 position, Record *copy)
{
	RingCell *cell = &ring->cells[position % ring_capacity()];

	if (pg_atomic_read_u64(&cell->stamp) != position + 1)
		return false;
	pg_read_barrier(); /* no field is older than the stamp that we saw */
	*copy = cell->record;
	pg_read_barrier(); /* no field is newer than the stamp that we see next */
	return pg_atomic_read_u64(&cell->stamp) == position + 1;
}

/* A reader that the writer overtakes misses records, and their positions show which. */
Trace
ring_read(int procnumber)
{
	uint32 capacity = ring_capacity();
	Trace trace = {0};
	Ring *ring;

	require_preloaded();
	if (procnumber < 0 || procnumber >= MaxBackends)
		return trace;
	ring = ring_of(procnumber);
	trace.positions = palloc(capacity * sizeof(uint64));
	trace.records = palloc(capacity * sizeof(Record));

	LWLockAcquire(tracer_lock, LW_SHARED);
	trace.owner_pid = ring->owner_pid;
	if (trace.owner_pid != 0)
	{
		uint64 head = pg_atomic_read_u64(&ring->head);

		for (uint64 position = head - Min(head, capacity); position < head; position++)
		{
			if (copy_record(ring, position, &trace.records[trace.count]))
				trace.positions[trace.count++] = position;
		}
	}
	LWLockRelease(tracer_lock);
	return trace;
}

PG_FUNCTION_INFO_V1(pg_get_wait_event_trace);

Datum
pg_get_wait_event_trace(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Trace trace = ring_read(PG_GETARG_INT32(0));

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < trace.count; i++)
	{
		const Record *record = &trace.records[i];
		bool is_wait = record->kind == RECORD_WAIT;
		Datum values[] = {
			Int32GetDatum(trace.owner_pid),
			Int64GetDatum(trace.positions[i]),
			Int64GetDatum(record->timestamp_ns),
			CStringGetTextDatum(is_wait ? pgstat_get_wait_event_type(record->detail)
										: "Query"),
			CStringGetTextDatum(is_wait ? pgstat_get_wait_event(record->detail)
										: marker_names[record->kind]),
			Float8GetDatum(is_wait ? record->value / 1e3 : 0),
			Int64GetDatum(is_wait ? 0 : record->value),
			Int32GetDatum(is_wait ? 0 : record->detail),
		};
		bool nulls[lengthof(values)] = {0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
