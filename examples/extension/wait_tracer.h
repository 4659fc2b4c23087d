/*
 * wait_tracer: counts and traces the waits of each backend.
 *
 * Each backend has a slot in shared memory, with a table of statistics and a ring of
 * records.  The backend that owns a table or a ring is its only writer.  It writes from
 * the wait hooks, which may not take a lock, so others read while it writes.  ring.c and
 * statistics.c each say how that is made safe.
 *
 * One LWLock guards who owns what.  A backend holds it exclusively to claim or give up
 * its table or ring.  A reader holds it shared, so the owner cannot change in mid-copy.
 */
#ifndef WAIT_TRACER_H
#define WAIT_TRACER_H

#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/lwlock.h"

#define MAX_EVENTS 128
#define HISTOGRAM_BUCKETS 32

/* A record is a finished wait, or a marker of what the backend was doing. */
typedef enum RecordKind
{
	RECORD_WAIT,
	RECORD_QUERY_START,
	RECORD_EXEC_START,
	RECORD_EXEC_END,
	RECORD_UTILITY_START,
	RECORD_UTILITY_END,
	RECORD_TXN_COMMIT,
	RECORD_TXN_ABORT,
	RECORD_IDLE,
	RECORD_IDLE_IN_TRANSACTION
} RecordKind;

typedef struct Record
{
	RecordKind kind;
	uint32 detail;		/* a wait's event, or a marker's depth */
	int64 timestamp_ns; /* for a wait, when it ended */
	int64 value;		/* a wait's duration in ns, or a marker's query id */
} Record;

typedef struct RingCell
{
	pg_atomic_uint64 stamp; /* the record's position plus one, or 0 while it changes */
	Record record;
} RingCell;

typedef struct Ring
{
	int owner_pid;		   /* 0 for none; it stays when the owner exits */
	pg_atomic_uint64 head; /* how many records the owner has written */
	RingCell cells[FLEXIBLE_ARRAY_MEMBER];
} Ring;

/* What a reader got from a ring, oldest first. */
typedef struct Trace
{
	int owner_pid;
	int count;
	uint64 *positions;
	Record *records;
} Trace;

typedef struct EventRow
{
	uint32 event;
	int64 calls;
	int64 total_ns;
	int64 max_ns;
	int64 histogram[HISTOGRAM_BUCKETS];
} EventRow;

typedef struct Statistics
{
	int owner_pid; /* 0 for none */
	BackendType backend_type;
	pg_atomic_uint32 reset_requested;
	pg_atomic_uint32 row_count;
	EventRow rows[MAX_EVENTS];
} Statistics;

/* wait_tracer.c */
extern LWLock *tracer_lock;
extern Statistics *my_statistics; /* NULL while this backend is not counting */
extern Ring *my_ring;			  /* NULL while it is not tracing */

extern Statistics *statistics_of(int procnumber);
extern Ring *ring_of(int procnumber);
extern uint32 ring_capacity(void);
extern int64 clock_ns(void);
extern void follow_capture_setting(void);
extern void require_preloaded(void);

/* ring.c */
extern void ring_claim(Ring *ring);
extern void ring_append(Ring *ring, const Record *record);
extern Trace ring_read(int procnumber);

/* statistics.c */
extern void statistics_claim(Statistics *statistics);
extern void statistics_count(Statistics *statistics, uint32 event, int64 duration_ns);

/* markers.c */
extern void markers_install(void);
extern void markers_restart(void);
extern void mark_if_idle(void);

#endif
