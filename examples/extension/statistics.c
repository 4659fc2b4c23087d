/*
 * The statistics: a row for each event that a backend has waited on.
 *
 * Rows are only ever added, and a reset zeroes a row but keeps its event.  So a reader
 * never finds numbers under the wrong event.  It may catch a row in mid-update, with a
 * wait counted in some columns and not yet in others.
 *
 * Others do not zero the table, for that would race with its owner.  They ask the owner,
 * which obeys before it counts its next wait.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "port/pg_bitutils.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/wait_event.h"

#include "wait_tracer.h"

void
statistics_claim(Statistics *statistics)
{
	Assert(LWLockHeldByMeInMode(tracer_lock, LW_EXCLUSIVE));
	statistics->owner_pid = MyProcPid;
	statistics->backend_type = MyBackendType;
	pg_atomic_init_u32(&statistics->reset_requested, false);
	pg_atomic_init_u32(&statistics->row_count, 0);
}

static void
zero_row(EventRow *row)
{
	row->calls = 0;
	row->total_ns = 0;
	row->max_ns = 0;
	memset(row->histogram, 0, sizeof(row->histogram));
}

static void
obey_reset(Statistics *statistics)
{
	/* Look before exchanging, since an exchange is slow and a request is rare. */
	if (!pg_atomic_read_u32(&statistics->reset_requested))
		return;
	pg_atomic_exchange_u32(&statistics->reset_requested, false);
	for (uint32 i = 0; i < pg_atomic_read_u32(&statistics->row_count); i++)
		zero_row(&statistics->rows[i]);
}

/* Returns NULL if the event is new and the table is full. */
static EventRow *
find_or_add_row(Statistics *statistics, uint32 event)
{
	uint32 row_count = pg_atomic_read_u32(&statistics->row_count);
	EventRow *row;

	for (row = statistics->rows; row < statistics->rows + row_count; row++)
	{
		if (row->event == event)
			return row;
	}
	if (row_count == MAX_EVENTS)
		return NULL;

	row->event = event;
	zero_row(row);
	pg_write_barrier(); /* whoever sees the new count sees the row, not its last owner's
						 */
	pg_atomic_write_u32(&statistics->row_count, row_count + 1);
	return row;
}

/* Bucket 0 is for less than 1024 ns, and each later one starts at twice the last. */
static int
bucket_of(int64 duration_ns)
{
	if (duration_ns < 1024)
		return 0;
	return Min(pg_leftmost_one_pos64(duration_ns) - 9, HISTOGRAM_BUCKETS - 1);
}

void
statistics_count(Statistics *statistics, uint32 event, int64 duration_ns)
{
	EventRow *row;

	obey_reset(statistics);
	row = find_or_add_row(statistics, event);
	if (row == NULL)
		return;
	row->calls++;
	row->total_ns += duration_ns;
	row->max_ns = Max(row->max_ns, duration_ns);
	row->histogram[bucket_of(duration_ns)]++;
}

/* Returns how many rows it copied.  A `pid` of 0 matches any owner. */
static uint32
copy_table(Statistics *statistics, int pid, Statistics *copy)
{
	uint32 row_count = 0;

	LWLockAcquire(tracer_lock, LW_SHARED);
	copy->owner_pid = statistics->owner_pid;
	if (copy->owner_pid != 0 && (pid == 0 || pid == copy->owner_pid))
	{
		copy->backend_type = statistics->backend_type;
		row_count = pg_atomic_read_u32(&statistics->row_count);
		pg_read_barrier(); /* pairs with the barrier in find_or_add_row() */
		memcpy(copy->rows, statistics->rows, row_count * sizeof(EventRow));
	}
	LWLockRelease(tracer_lock);
	return row_count;
}

static Datum
histogram_datum(const EventRow *row)
{
	Datum buckets[HISTOGRAM_BUCKETS];

	for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
		buckets[i] = Int64GetDatum(row->histogram[i]);
	return PointerGetDatum(construct_array(buckets, HISTOGRAM_BUCKETS, INT8OID,
										   sizeof(int64), true, TYPALIGN_DOUBLE));
}

static void
put_row(ReturnSetInfo *result, const Statistics *owner, int procnumber,
		const EventRow *row)
{
	Datum values[] = {
		Int32GetDatum(owner->owner_pid),
		CStringGetTextDatum(GetBackendTypeDesc(owner->backend_type)),
		Int32GetDatum(procnumber),
		CStringGetTextDatum(pgstat_get_wait_event_type(row->event)),
		CStringGetTextDatum(pgstat_get_wait_event(row->event)),
		Int64GetDatum(row->calls),
		Float8GetDatum(row->total_ns / 1e6),
		Float8GetDatum(row->total_ns / 1e3 / row->calls),
		Float8GetDatum(row->max_ns / 1e3),
		histogram_datum(row),
	};
	bool nulls[lengthof(values)] = {0};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(pg_stat_get_wait_event_timing);

Datum
pg_stat_get_wait_event_timing(PG_FUNCTION_ARGS)
{
	int pid = PG_ARGISNULL(0) ? 0 : PG_GETARG_INT32(0);
	Statistics *copy = palloc(sizeof(Statistics));

	require_preloaded();
	InitMaterializedSRF(fcinfo, 0);
	if (pid == 0 && !PG_ARGISNULL(0))
		return (Datum) 0;

	for (int procnumber = 0; procnumber < MaxBackends; procnumber++)
	{
		/* Making tuples can wait or fail, so it is done from a copy, without the lock. */
		uint32 row_count = copy_table(statistics_of(procnumber), pid, copy);

		for (uint32 i = 0; i < row_count; i++)
		{
			if (copy->rows[i].calls > 0)
				put_row((ReturnSetInfo *) fcinfo->resultinfo, copy, procnumber,
						&copy->rows[i]);
		}
	}
	pfree(copy);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(pg_stat_reset_wait_event_timing);

Datum
pg_stat_reset_wait_event_timing(PG_FUNCTION_ARGS)
{
	int pid = PG_ARGISNULL(0) ? MyProcPid : PG_GETARG_INT32(0);

	require_preloaded();

	/* With the lock held, the request cannot reach a successor in the slot instead. */
	LWLockAcquire(tracer_lock, LW_SHARED);
	for (int procnumber = 0; pid != 0 && procnumber < MaxBackends; procnumber++)
	{
		if (statistics_of(procnumber)->owner_pid == pid)
			pg_atomic_exchange_u32(&statistics_of(procnumber)->reset_requested, true);
	}
	LWLockRelease(tracer_lock);

	if (pid == MyProcPid && my_statistics != NULL)
		obey_reset(my_statistics);
	PG_RETURN_VOID();
}
