#include "sim/live/runtime/locks.h"

#include <semaphore.h>

#include "sim/live/runtime/accesses.h"
#include "sim/live/runtime/attach.h"
#include "sim/live/runtime/extension.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/instrumentation.h"
#include "sim/live/runtime/postgres.h"
#include "sim/live/runtime/signals.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"
#include "sim/live/runtime/wait_hooks.h"

namespace waitlab::sim::live {
namespace {

CodeOffset last_lwlock_code;
CodeOffset last_spinlock_code;
int held_spinlock_count;

void wake_waiters_on(const volatile void* object) {
  for (Process& process : processes()) {
    if (process.is_live() && process.blockage.object == address_of(object)) wake(process);
  }
}

}  // namespace

void note_lock_call(CodeOffset code) { last_lwlock_code = code; }

void check_no_lock_is_held() {
  if (held_spinlock_count > 0) {
    report(FindingKind::kLockLeftHeld,
           "{#%u} waits for its client while it holds a spinlock; it last took one at {@%x}",
           self->thread, last_spinlock_code);
  }
  // Each LWLock holds interrupts off. So does a backend that is starting or exiting.
  if (InterruptHoldoffCount != 0 && last_lwlock_code != 0 && !proc_exit_inprogress) {
    report(FindingKind::kLockLeftHeld,
           "{#%u} waits for its client while it holds an LWLock, or holds interrupts off; it last "
           "took a lock at {@%x}",
           self->thread, last_lwlock_code);
  }
}

WAITLAB_REPLACE(int, sem_trywait, (sem_t * semaphore)) {
  enter_runtime();
  return WAITLAB_REAL(sem_trywait)(semaphore);
}

WAITLAB_REPLACE(int, sem_wait, (sem_t * semaphore)) {
  while (replaced_sem_trywait(semaphore) != 0) {
    if (deliver_signals()) return fail_with(EINTR);
    block({.kind = Blockage::Kind::kSemaphore, .object = address_of(semaphore)});
  }
  return 0;
}

WAITLAB_REPLACE(int, sem_post, (sem_t * semaphore)) {
  enter_runtime();
  const int result = WAITLAB_REAL(sem_post)(semaphore);
  wake_waiters_on(semaphore);
  step_in_server("sem_post");
  return result;
}

}  // namespace waitlab::sim::live

void waitlab_live_spin_lock(volatile void* lock) {
  using namespace waitlab::sim::live;
  const CodeOffset code = code_offset(__builtin_return_address(0));
  const KeepErrno keep_errno;
  auto* byte = static_cast<volatile uint8_t*>(lock);
  settle_accesses();
  forbid_in_wait_hook("takes a spinlock", code);
  check_bounds(address_of(lock), 1, /*is_write=*/true, code);
  step_in_server("SpinLockAcquire", code);
  while (*byte != 0) {
    block({.kind = Blockage::Kind::kSpinlock, .object = address_of(lock)});
    deliver_signals();
  }
  *byte = 1;
  ++held_spinlock_count;
  last_spinlock_code = code;
}

// SpinLockInit comes here too, for a lock that is not held.
void waitlab_live_spin_unlock(volatile void* lock) {
  using namespace waitlab::sim::live;
  const CodeOffset code = code_offset(__builtin_return_address(0));
  settle_accesses();
  check_bounds(address_of(lock), 1, /*is_write=*/true, code);
  auto* byte = static_cast<volatile uint8_t*>(lock);
  if (*byte != 0 && held_spinlock_count > 0) {
    step_in_server("SpinLockRelease", code);
    --held_spinlock_count;
  }
  *byte = 0;
  wake_waiters_on(lock);
}
