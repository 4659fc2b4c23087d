/* What a server shows a recorder, and what a recorder gives its readers. Plain C, so that the
 * simulator, the PostgreSQL extension and other people's recorders all fill the same structs. */
#ifndef WAITLAB_TYPES_H
#define WAITLAB_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WAITLAB_BUCKET_COUNT 32
#define WAITLAB_CLIENT_READ 0x06000000u /* The event code of Client:ClientRead. */

typedef enum waitlab_level { WAITLAB_OFF, WAITLAB_STATS, WAITLAB_TRACE } waitlab_level;

typedef struct waitlab_config {
  uint32_t slot_count;      /* Process numbers run from 0 to slot_count - 1. */
  uint32_t ring_capacity;   /* In records; a power of two. */
  uint32_t max_tranches;    /* Distinct LWLock tranches that a table admits. */
  uint32_t io_bucket_count; /* 2 to WAITLAB_BUCKET_COUNT. */
  uint64_t first_position;  /* Where a new ring starts counting. A server passes 0. */
} waitlab_config;

/* Pids are reused; a pid with its start time is not. Neither is ever 0. */
typedef struct waitlab_owner {
  int32_t pid;
  int64_t start_time;
} waitlab_owner;

/* ---- What the server shows ---- */

typedef enum waitlab_transaction {
  WAITLAB_NO_TRANSACTION,
  WAITLAB_LIVE_TRANSACTION,
  WAITLAB_FAILED_TRANSACTION
} waitlab_transaction;

/* Current whenever the server calls the recorder. Addresses are for comparing, and are reused. */
typedef struct waitlab_server_state {
  bool serving;        /* A client backend that has sent its first ReadyForQuery. */
  bool reading;        /* pq_is_reading_msg() */
  bool exiting;        /* proc_exit_inprogress */
  bool query_is_empty; /* debug_query_string is "". */
  bool portal_visible; /* ActivePortal->visible, which is false for a simple Query's. */
  waitlab_transaction transaction;
  uintptr_t query_string;  /* debug_query_string */
  int64_t statement_start; /* GetCurrentStatementStartTimestamp() */
  uintptr_t portal;        /* ActivePortal */
  int64_t portal_created;  /* ActivePortal->creation_time */
  int32_t leader_pid;      /* In a parallel worker; otherwise 0. */
  uint32_t leader_slot;
} waitlab_server_state;

typedef enum waitlab_frame {
  WAITLAB_PLANNER,
  WAITLAB_EXECUTOR_START,
  WAITLAB_EXECUTOR_RUN,
  WAITLAB_EXECUTOR_FINISH,
  WAITLAB_EXECUTOR_END,
  WAITLAB_UTILITY
} waitlab_frame;

typedef enum waitlab_signal_kind {
  WAITLAB_ANALYZED,  /* post_parse_analyze_hook: query_id */
  WAITLAB_ENTER,     /* Before a hooked call: frame, query_id, and the QueryDesc's address. */
  WAITLAB_LEAVE,     /* The same, after it returned. */
  WAITLAB_UNWIND,    /* The same, as an error passes through it. */
  WAITLAB_COMMITTED, /* These three: the transaction callback. */
  WAITLAB_PREPARED,
  WAITLAB_ABORTED,
  WAITLAB_REPLY,             /* A message was queued for the client: reply. With ParseComplete,
                                address is the new prepared statement's query_string. With a Bind's
                                ErrorResponse, query_id is its statement's, and with a held
                                cursor's DataRow its query's. A FATAL error is reported even if the
                                client is gone. */
  WAITLAB_STATEMENT_DROPPED, /* That prepared statement was freed: address. */
  /* A utility command's parallel workers need no executor, so nothing above shows these two. */
  WAITLAB_WORKERS_AHEAD, /* The running utility command may launch some. */
  WAITLAB_WORKER_BEGAN   /* This worker has started up, and is at its job. */
} waitlab_signal_kind;

typedef struct waitlab_signal {
  waitlab_signal_kind kind;
  waitlab_frame frame;
  char reply;
  int64_t query_id;
  uintptr_t address;
} waitlab_signal;

/* The per-process hook pair. Whoever installs one calls the previous pair: first from begin, and
 * last from end. Both pointers are set, or neither. */
typedef struct waitlab_hooks {
  void (*begin)(void* context, uint32_t event);
  void (*end)(void* context, uint32_t event);
  void* context;
} waitlab_hooks;

typedef struct waitlab_process {
  uint32_t slot;
  waitlab_owner owner;
  uint32_t backend_type;        /* For I/O histograms; see docs/recorder.md. */
  volatile uint32_t* wait_word; /* Where the current event is published. */
  const waitlab_server_state* state;
} waitlab_process;

/* ---- What readers get ---- */

typedef enum waitlab_result {
  WAITLAB_OK,
  WAITLAB_ABSENT, /* There is no such ring or owner. */
  WAITLAB_BUSY,   /* A writer was in the way; the caller may try again. */
  WAITLAB_INVALID /* Lifetime totals passed 2^63 and mean nothing until a restart. */
} waitlab_result;

typedef enum waitlab_record_kind {
  WAITLAB_WAIT,
  WAITLAB_QUERY_START,
  WAITLAB_EXEC_START,
  WAITLAB_EXEC_END,
  WAITLAB_UTILITY_START,
  WAITLAB_UTILITY_END,
  WAITLAB_TXN_COMMIT,
  WAITLAB_TXN_ABORT,
  WAITLAB_IDLE,
  WAITLAB_IDLE_IN_TRANSACTION
} waitlab_record_kind;

typedef struct waitlab_record {
  uint64_t position;
  int64_t timestamp_ns; /* For a wait, the moment it ended. */
  int64_t value;        /* A wait's duration in ns, or a marker's query id. */
  int64_t link;         /* For the exact rule; ignored while scope is 0. */
  uint32_t detail;      /* A wait's event code, or a marker's depth. */
  uint8_t kind;         /* A waitlab_record_kind; higher values are the exact rule's markers. */
  uint8_t scope;        /* For the exact rule; otherwise 0. */
} waitlab_record;

/* A place in one ring. Zeroed, or left from another ring, it means the ring's beginning. */
typedef struct waitlab_cursor {
  uint64_t ring_id; /* Never 0, and never the same for two rings of one slot. */
  uint64_t position;
} waitlab_cursor;

/* Every position from `first` up to `next.position` is either in `records` or was overwritten
 * and counts in `lost_count`. A record that is still being written lies at or after `next`. */
typedef struct waitlab_trace_read {
  waitlab_record* records; /* These two are the caller's. */
  size_t record_capacity;
  size_t record_count;
  uint64_t lost_count;
  uint64_t first;
  waitlab_cursor next;
  int32_t owner_pid;
  bool orphaned;
} waitlab_trace_read;

typedef struct waitlab_event_statistics {
  uint32_t event;
  uint64_t calls;
  uint64_t total_ns;
  uint64_t max_ns;
  uint64_t buckets[WAITLAB_BUCKET_COUNT];
} waitlab_event_statistics;

typedef struct waitlab_statistics_read {
  waitlab_event_statistics* rows; /* The caller's, with room for 560 + max_tranches. */
  size_t row_count;
  uint64_t flat_overflow_count;
  uint64_t lwlock_overflow_count;
  uint64_t reset_count;
} waitlab_statistics_read;

typedef struct waitlab_total {
  uint64_t calls;
  uint64_t total_ns;
} waitlab_total;

typedef struct waitlab_event_total {
  uint32_t event;
  waitlab_total total;
} waitlab_event_total;

/* One slot's lifetime totals since they were last reset, as they stood at one instant. */
typedef struct waitlab_totals_read {
  waitlab_event_total* rows; /* The caller's, with room for 560 + max_tranches. */
  size_t row_count;
  waitlab_total flat_overflow;
  waitlab_total lwlock_overflow;
  uint64_t commit_count;
  uint64_t abort_count;
  uint64_t prepare_count;
} waitlab_totals_read;

/* ---- I/O histograms. The numbering of each dimension is in docs/recorder.md. ---- */

#define WAITLAB_IO_CELLS_MAX 29 /* Per backend type. */

typedef struct waitlab_io_kind {
  uint8_t object;
  uint8_t context;
  uint8_t operation;
} waitlab_io_kind;

typedef struct waitlab_io_cell {
  waitlab_io_kind kind;
  uint64_t operation_count; /* Not the sum of the buckets, which count timed calls. */
  uint64_t buckets[WAITLAB_BUCKET_COUNT];
} waitlab_io_cell;

typedef enum waitlab_io_flush {
  WAITLAB_IO_FLUSHED,  /* Nothing is pending any more. */
  WAITLAB_IO_TOO_SOON, /* The last flush was less than a second ago. */
  WAITLAB_IO_REFUSED   /* The lock was busy. */
} waitlab_io_flush;

#endif
