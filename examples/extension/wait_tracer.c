/*
 * Settings, shared memory, and the two wait hooks.
 */
#include "postgres.h"

#include <time.h>

#include "fmgr.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "utils/guc.h"
#include "utils/wait_event.h"

#include "wait_tracer.h"

PG_MODULE_MAGIC;

void _PG_init(void);

typedef enum CaptureLevel
{
	CAPTURE_OFF,
	CAPTURE_STATS,
	CAPTURE_TRACE
} CaptureLevel;

static const struct config_enum_entry capture_levels[] = {
	{"off", CAPTURE_OFF, false},
	{"stats", CAPTURE_STATS, false},
	{"trace", CAPTURE_TRACE, false},
	{NULL, 0, false},
};

static int capture = CAPTURE_TRACE;
static int ring_size_kb = 64;
static bool capture_changed = true;

LWLock *tracer_lock;
Statistics *my_statistics;
Ring *my_ring;
static char *slots;

/* The wait in progress.  Its event is 0 if there is none. */
static uint32 wait_event;
static int64 wait_start_ns;

static shmem_request_hook_type prev_shmem_request;
static shmem_startup_hook_type prev_shmem_startup;
static wait_event_hook_type prev_wait_begin;
static wait_event_hook_type prev_wait_end;

uint32
ring_capacity(void)
{
	return ring_size_kb * 1024 / sizeof(RingCell);
}

/* A slot is a table followed by a ring. */
static Size
slot_size(void)
{
	return sizeof(Statistics) + sizeof(Ring) + ring_capacity() * sizeof(RingCell);
}

Statistics *
statistics_of(int procnumber)
{
	Assert(procnumber >= 0 && procnumber < MaxBackends);
	return (Statistics *) (slots + procnumber * slot_size());
}

Ring *
ring_of(int procnumber)
{
	return (Ring *) (statistics_of(procnumber) + 1);
}

static int
my_procnumber(void)
{
	return MyProc - ProcGlobal->allProcs;
}

int64
clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64CONST(1000000000) + now.tv_nsec;
}

/*
 * The server calls these two around every wait, even in a critical section or while it
 * queues for an LWLock.  So they must not allocate, lock, wait or raise an error.  An
 * earlier extension's hooks run outside the time that we measure.
 */
static void
tracer_wait_begin(uint32 event)
{
	if (prev_wait_begin)
		prev_wait_begin(event);
	if (my_statistics == NULL)
		return;

	if (event == WAIT_EVENT_CLIENT_READ)
		mark_if_idle();
	wait_event = event;
	wait_start_ns = clock_ns();
}

static void
tracer_wait_end(uint32 event)
{
	/* Every abort ends "the current wait", whether or not there is one. */
	if (wait_event != 0)
	{
		int64 end_ns = clock_ns();
		Record record = {RECORD_WAIT, wait_event, end_ns, end_ns - wait_start_ns};

		statistics_count(my_statistics, wait_event, record.value);
		if (my_ring != NULL)
			ring_append(my_ring, &record);
		wait_event = 0;
	}
	if (prev_wait_end)
		prev_wait_end(event);
}

/* Stops recording whatever is above this level.  It needs no lock, and cannot fail. */
static void
stop_above(CaptureLevel level)
{
	wait_event = 0;
	if (level < CAPTURE_TRACE)
		my_ring = NULL;
	if (level < CAPTURE_STATS)
		my_statistics = NULL;
}

/* The ring keeps its owner's pid, so the last moments of a backend can still be read. */
static void
tracer_exit(int code, Datum argument)
{
	stop_above(CAPTURE_OFF);
	LWLockAcquire(tracer_lock, LW_EXCLUSIVE);
	statistics_of(my_procnumber())->owner_pid = 0;
	LWLockRelease(tracer_lock);
}

/* This also runs in the middle of an abort or a reload, so it leaves the lock alone. */
static void
assign_capture(int level, void *extra)
{
	if (level == capture)
		return;
	stop_above(level);
	capture_changed = true;
}

/* Claims or gives up the table and the ring.  Call it only where a lock may be taken. */
void
follow_capture_setting(void)
{
	static bool exit_is_registered = false;
	Statistics *statistics;
	Ring *ring;

	if (!capture_changed || my_procnumber() >= MaxBackends)
		return;
	if (!exit_is_registered)
	{
		on_shmem_exit(tracer_exit, 0);
		exit_is_registered = true;
	}
	statistics = statistics_of(my_procnumber());
	ring = ring_of(my_procnumber());

	LWLockAcquire(tracer_lock, LW_EXCLUSIVE);
	if (capture == CAPTURE_OFF)
		statistics->owner_pid = 0;
	else if (my_statistics == NULL)
	{
		statistics_claim(statistics);
		my_statistics = statistics;
	}
	if (capture < CAPTURE_TRACE && ring->owner_pid == MyProcPid)
		ring->owner_pid = 0;
	else if (capture == CAPTURE_TRACE && my_ring == NULL)
	{
		ring_claim(ring);
		markers_restart();
		my_ring = ring;
	}
	LWLockRelease(tracer_lock);
	capture_changed = false;
}

static void
tracer_shmem_request(void)
{
	if (prev_shmem_request)
		prev_shmem_request();
	RequestAddinShmemSpace(mul_size(MaxBackends, slot_size()));
	RequestNamedLWLockTranche("wait_tracer", 1);
}

static void
tracer_shmem_startup(void)
{
	bool found;

	if (prev_shmem_startup)
		prev_shmem_startup();

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	slots = ShmemInitStruct("wait_tracer", mul_size(MaxBackends, slot_size()), &found);
	tracer_lock = &GetNamedLWLockTranche("wait_tracer")->lock;
	/* The rest of a slot is set by whoever claims it. */
	for (int i = 0; !found && i < MaxBackends; i++)
	{
		statistics_of(i)->owner_pid = 0;
		ring_of(i)->owner_pid = 0;
	}
	LWLockRelease(AddinShmemInitLock);
}

void
require_preloaded(void)
{
	if (slots == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("wait_tracer must be in shared_preload_libraries"));
}

PG_FUNCTION_INFO_V1(wait_tracer_procnumber);

Datum
wait_tracer_procnumber(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(my_procnumber());
}

void
_PG_init(void)
{
	if (!process_shared_preload_libraries_in_progress)
		return;

	DefineCustomEnumVariable("wait_tracer.capture", "What is recorded about each wait.",
							 NULL, &capture, CAPTURE_TRACE, capture_levels, PGC_SUSET, 0,
							 NULL, assign_capture, NULL);
	DefineCustomIntVariable("wait_tracer.trace_ring_size", "Size of each backend's ring.",
							NULL, &ring_size_kb, 64, 1, 32768, PGC_POSTMASTER,
							GUC_UNIT_KB, NULL, NULL, NULL);
	MarkGUCPrefixReserved("wait_tracer");

	prev_shmem_request = shmem_request_hook;
	shmem_request_hook = tracer_shmem_request;
	prev_shmem_startup = shmem_startup_hook;
	shmem_startup_hook = tracer_shmem_startup;
	prev_wait_begin = wait_event_begin_hook;
	wait_event_begin_hook = tracer_wait_begin;
	prev_wait_end = wait_event_end_hook;
	wait_event_end_hook = tracer_wait_end;
	markers_install();
}
