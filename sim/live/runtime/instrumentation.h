/*
 * What an instrumented extension and the preloaded runtime agree on. This header is C, because the
 * overlay headers include it.
 *
 * Compile with
 *
 *   both   -fsanitize=thread -fsanitize-coverage=trace-pc -fno-builtin -U_FORTIFY_SOURCE -fplt -g
 *          -DUSE_ASSERT_CHECKING, and the overlay ahead of the server's headers
 *   gcc    --param tsan-distinguish-volatile=1
 *   clang  -mllvm -tsan-distinguish-volatile=1 -mllvm -tsan-instrument-read-before-write=1
 *
 * and link one shared library, with -Wl,-z,now and without the sanitizers' own libraries. The
 * runtime defines __tsan_*, __sanitizer_cov_trace_pc and what is declared below.
 *
 * Nothing is wrapped at link time. When the library's constructor calls __tsan_init, the runtime
 * redirects its imports, and so sees every call that it makes to the server or the C library.
 */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* For pg_read_barrier_impl, pg_write_barrier_impl and pg_memory_barrier_impl. */
void waitlab_live_read_barrier(void);
void waitlab_live_write_barrier(void);
void waitlab_live_memory_barrier(void);

/* For S_LOCK and S_UNLOCK. As in the server on x86-64, a lock is one byte, and 0 when free. */
void waitlab_live_spin_lock(volatile void* lock);
void waitlab_live_spin_unlock(volatile void* lock);

/* For waitlab's own modules: what the driver has sent with this run's script, aligned to 8 bytes.
 */
const void* waitlab_live_attachment(void);
/* And to put a number in the run's log. */
void waitlab_live_note(uint64_t value);
/* And to have that client close its socket now, with replies still to come. */
void waitlab_live_cut_off(uint32_t client);

/*
 * The reference patch's hooks, for a server that lacks them. A server's own definitions come first
 * in the search for a symbol, and so replace these.
 */
#ifndef WAITLAB_LIVE_SERVER_HAS_WAIT_HOOKS
extern void (*wait_event_begin_hook)(uint32_t wait_event_info);
extern void (*wait_event_end_hook)(uint32_t wait_event_info);
extern int wait_event_hook_depth;
#endif

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
