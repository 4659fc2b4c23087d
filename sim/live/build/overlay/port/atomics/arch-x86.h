/*
 * Replaces the server's header, whose inline assembly no instrumentation sees. Barriers become
 * calls, and the server's generic-gcc.h then makes every atomic from the compiler's builtins.
 */
#define pg_read_barrier_impl() waitlab_live_read_barrier()
#define pg_write_barrier_impl() waitlab_live_write_barrier()
#define pg_memory_barrier_impl() waitlab_live_memory_barrier()
#define PG_HAVE_8BYTE_SINGLE_COPY_ATOMICITY

/* A flag stays one byte, as in the server's own structures. */
#undef HAVE_GCC__SYNC_INT32_TAS
