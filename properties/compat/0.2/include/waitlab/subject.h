/* The interface between the waitlab test-bed and a recorder under test, the "subject".
 * docs/subjects.md is the guide.
 *
 * A subject defines waitlab_get_subject(). Many simulated processes run in one thread, so it keeps
 * no mutable globals: what a real process would keep in them goes in its process state, and what
 * processes share comes from waitlab_allocate(). */
#ifndef WAITLAB_SUBJECT_H
#define WAITLAB_SUBJECT_H

#include <waitlab/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WAITLAB_SUBJECT_VERSION 2 /* Subjects of every earlier version still load. */

/* ---- What the subject supplies ---- */

typedef enum waitlab_feature {
  WAITLAB_HAS_TRACE = 1 << 0,      /* read_trace */
  WAITLAB_HAS_ORPHANS = 1 << 1,    /* sweep_orphans; a ring stays readable after its owner exits */
  WAITLAB_HAS_MARKERS = 1 << 2,    /* observe, which writes the nine reference markers */
  WAITLAB_HAS_SCOPES = 1 << 3,     /* end_session; records carry what the exact rule needs */
  WAITLAB_HAS_CHAINING = 1 << 4,   /* exchange_hooks */
  WAITLAB_HAS_STATISTICS = 1 << 5, /* read_statistics */
  WAITLAB_HAS_RESETS = 1 << 6,     /* reset_own, request_reset, request_reset_of_all */
  WAITLAB_HAS_TOTALS = 1 << 7,     /* read_totals, reset_totals */
  WAITLAB_HAS_IO = 1 << 8          /* count_io, flush_io, read_io, reset_io */
} waitlab_feature;

/* What may differ between correct recorders. Each may be left zero, as it is for version 1. */
typedef struct waitlab_traits {
  /* How many of a ring's slots never hold a record that can be read. */
  uint32_t spare_slots;
  /* Finished waits and markers are published once this many have gathered, at the latest when the
   * next wait starts. 0 promises nothing before flush() or exit_process(). */
  uint32_t batch_size;
  /* Each timestamp and duration may be off by anything less than this. */
  uint32_t clock_resolution_ns;
  /* A noted write that holds no lock races with noted reads on purpose, and barriers make that
   * safe. Both then count as relaxed accesses. Each copy must directly follow its note. */
  bool has_racy_copies;
  /* So many bytes at the start of the process state are not volatile, and a signal handler's wait
   * may use them. Only barriers keep a compiler from moving the stores to those. */
  uint32_t movable_size;
} waitlab_traits;

/* `shared` is what create() returned. `process` is process_size zeroed bytes that one process owns.
 * A wait that starts while a function that takes `process` is running, in a signal handler or on a
 * contended lock, must not be recorded. */
typedef struct waitlab_subject {
  uint32_t version; /* WAITLAB_SUBJECT_VERSION */
  uint32_t features;
  const char* name;
  size_t process_size;

  /* Every subject has these. */
  void* (*create)(const waitlab_config* config);
  void (*start_process)(void* process, void* shared, const waitlab_process* info);
  void (*exit_process)(void* process);
  /* May drop the wait in flight. Lowering the level discards what the higher one kept. */
  void (*set_level)(void* process, waitlab_level level);
  /* The timed pair. Each publishes to the wait word, and preserves errno. */
  void (*start_wait)(void* process, uint32_t event);
  void (*end_wait)(void* process);

  /* These three may be null. */
  void (*flush)(void* process);      /* Makes every finished wait visible. */
  void (*safe_point)(void* process); /* Retries an allocation that set_level() was refused. */
  void (*recover)(void* process);    /* Error cleanup, before its end_wait(). */

  /* The rest are needed only for the features that are declared. */
  waitlab_result (*read_trace)(void* shared, uint32_t slot, waitlab_cursor from,
                               waitlab_trace_read* out);
  uint32_t (*sweep_orphans)(void* shared);
  void (*observe)(void* process, const waitlab_signal* signal);
  void (*end_session)(void* process);
  waitlab_hooks (*exchange_hooks)(void* process, waitlab_hooks hooks);

  waitlab_result (*read_statistics)(void* shared, uint32_t slot, waitlab_owner owner,
                                    waitlab_statistics_read* out);
  void (*reset_own)(void* process);
  void (*request_reset)(void* shared, uint32_t slot, waitlab_owner owner);
  void (*request_reset_of_all)(void* shared);

  waitlab_result (*read_totals)(void* shared, uint32_t slot, waitlab_totals_read* out);
  waitlab_result (*reset_totals)(void* shared, uint32_t slot, waitlab_totals_read* scratch);

  void (*count_io)(void* process, waitlab_io_kind kind, uint64_t operation_count,
                   uint64_t duration_ns);
  waitlab_io_flush (*flush_io)(void* process, bool force);
  size_t (*read_io)(void* shared, uint32_t backend_type, waitlab_io_cell* cells);
  void (*reset_io)(void* shared);

  /* Since version 2. Each may be left zero. */

  /* Appends this marker as it stands, whatever its position. `waitlab replay` needs it. */
  void (*write_marker)(void* process, const waitlab_record* marker);
  waitlab_traits traits;
} waitlab_subject;

__attribute__((visibility("default"))) const waitlab_subject* waitlab_get_subject(void);

/* ---- What the test-bed supplies ----
 * At each of these calls another process may run, a signal may arrive or this process may die. */

typedef enum waitlab_order {
  WAITLAB_RELAXED,
  WAITLAB_ACQUIRE,
  WAITLAB_RELEASE,
  WAITLAB_ACQ_REL,
  WAITLAB_SEQ_CST
} waitlab_order;

typedef struct waitlab_site {
  const char* file;
  int line;
} waitlab_site;

#define WAITLAB_LOCK_COUNT 32

/* Words that other processes may access at any time: aligned, of 1, 2, 4 or 8 bytes, and in shared
 * memory. The last four return what the word held, or whether they wrote. */
#define waitlab_load(word, order) waitlab_load_at(word, sizeof *(word), order, WAITLAB_NAMED(word))
#define waitlab_store(word, value, order) \
  waitlab_store_at(word, sizeof *(word), (uint64_t)(value), order, WAITLAB_NAMED(word))
#define waitlab_fetch_add(word, delta, order) \
  waitlab_fetch_add_at(word, sizeof *(word), (uint64_t)(delta), order, WAITLAB_NAMED(word))
#define waitlab_exchange(word, value, order) \
  waitlab_exchange_at(word, sizeof *(word), (uint64_t)(value), order, WAITLAB_NAMED(word))
#define waitlab_compare_exchange(word, expected, desired, order)                               \
  waitlab_compare_exchange_at(word, sizeof *(word), (uint64_t)(expected), (uint64_t)(desired), \
                              order, WAITLAB_NAMED(word))
/* As C11's: `expected` points to the word's type, and gets what was found. A weak one may fail for
 * no reason. */
#define waitlab_compare_exchange_explicit(word, expected, desired, is_weak, order, on_failure) \
  waitlab_compare_exchange_explicit_at(word, sizeof *(word), expected, (uint64_t)(desired),    \
                                       is_weak, order, on_failure, WAITLAB_NAMED(word))
#define waitlab_fence(order) waitlab_fence_at(order, WAITLAB_HERE)
/* A compiler barrier; call it wherever a signal handler could see half-done work. */
#define waitlab_signal_fence() waitlab_signal_fence_at(WAITLAB_HERE)
#define waitlab_now_ns() waitlab_now_ns_at(WAITLAB_HERE)

/* Call these before a plain access to shared memory, so that a missing lock is reported. */
#define waitlab_note_read(address, size) \
  waitlab_note_access_at(address, size, false, WAITLAB_NAMED(address))
#define waitlab_note_write(address, size) \
  waitlab_note_access_at(address, size, true, WAITLAB_NAMED(address))

/* The rest are forbidden inside start_wait() and end_wait(). */
#define waitlab_allocate(size) waitlab_allocate_at(size, WAITLAB_HERE) /* Zeroed, or null. */
#define waitlab_deallocate(memory) waitlab_deallocate_at(memory, WAITLAB_HERE)
#define waitlab_lock(id, exclusive) waitlab_lock_at(id, exclusive, WAITLAB_HERE)
#define waitlab_try_lock(id) waitlab_try_lock_at(id, WAITLAB_HERE) /* Exclusive. */
#define waitlab_unlock(id) waitlab_unlock_at(id, WAITLAB_HERE)
/* For elog(ERROR) and Assert: fails the run, and does not return. */
#define waitlab_raise(message) waitlab_raise_at(message, WAITLAB_HERE)

#define WAITLAB_HERE waitlab_make_site(__FILE__, __LINE__)
/* A negative line says that the variable's name follows the file's. */
#define WAITLAB_NAMED(word) waitlab_make_site(__FILE__ "\0" #word, -__LINE__)
static inline waitlab_site waitlab_make_site(const char* file, int line) {
  waitlab_site site = {file, line};
  return site;
}

uint64_t waitlab_load_at(const void* word, size_t size, waitlab_order order, waitlab_site site);
void waitlab_store_at(void* word, size_t size, uint64_t value, waitlab_order order,
                      waitlab_site site);
uint64_t waitlab_fetch_add_at(void* word, size_t size, uint64_t delta, waitlab_order order,
                              waitlab_site site);
bool waitlab_compare_exchange_at(void* word, size_t size, uint64_t expected, uint64_t desired,
                                 waitlab_order order, waitlab_site site);
uint64_t waitlab_exchange_at(void* word, size_t size, uint64_t value, waitlab_order order,
                             waitlab_site site);
bool waitlab_compare_exchange_explicit_at(void* word, size_t size, void* expected, uint64_t desired,
                                          bool is_weak, waitlab_order order,
                                          waitlab_order on_failure, waitlab_site site);
void waitlab_fence_at(waitlab_order order, waitlab_site site);
void waitlab_signal_fence_at(waitlab_site site);
int64_t waitlab_now_ns_at(waitlab_site site);
void waitlab_note_access_at(const void* address, size_t size, bool write, waitlab_site site);
void* waitlab_allocate_at(size_t size, waitlab_site site);
void waitlab_deallocate_at(void* memory, waitlab_site site);
void waitlab_lock_at(uint32_t id, bool exclusive, waitlab_site site);
bool waitlab_try_lock_at(uint32_t id, waitlab_site site);
void waitlab_unlock_at(uint32_t id, waitlab_site site);
__attribute__((noreturn)) void waitlab_raise_at(const char* message, waitlab_site site);

#ifdef __cplusplus
}
#endif

#endif
