#include "hooks/postgres/lock_wait.h"

namespace waitlab::postgres {
namespace {

// `link_offset` is that of the PROCLOCK's link in this list.
template <typename List, typename Visit>
void for_each_proclock(const List& list, size_t link_offset, Visit visit) {
#if PG_VERSION_NUM >= 160000
  const auto* head = &list.head;
#else
  const auto* head = &list;
#endif
  for (const auto* link = head->next; link != head; link = link->next) {
    visit(*reinterpret_cast<const PROCLOCK*>(reinterpret_cast<const char*>(link) - link_offset));
  }
}

void take_relation(const LOCKTAG& tag, LockWait& wait) {
  const auto type = static_cast<LockTagType>(tag.locktag_type);
  if (type == LOCKTAG_RELATION || type == LOCKTAG_RELATION_EXTEND || type == LOCKTAG_PAGE ||
      type == LOCKTAG_TUPLE) {
    wait.database = tag.locktag_field1;
    wait.relation = tag.locktag_field2;
  }
}

// A wait for a row is one for the transaction that has it. Meanwhile the waiter holds a tuple lock,
// to keep its place in the queue.
void find_awaited_row(LockWait& wait) {
  for (int partition = 0; partition < NUM_LOCK_PARTITIONS; ++partition) {
    LWLock* partition_lock = LockHashPartitionLockByIndex(partition);
    LWLockAcquire(partition_lock, LW_SHARED);
    for_each_proclock(MyProc->myProcLocks[partition], offsetof(PROCLOCK, procLink),
                      [&](const PROCLOCK& mine) {
                        const LOCKTAG& tag = mine.tag.myLock->tag;
                        if (tag.locktag_type == LOCKTAG_TUPLE) take_relation(tag, wait);
                      });
    LWLockRelease(partition_lock);
  }
}

// REQUIRES: the lock's partition is locked.
void find_blocker(const LOCK& lock, LockWait& wait) {
  const LOCKMASK conflicts = GetLocksMethodTable(&lock)->conflictTab[MyProc->waitLockMode];
  const PGPROC* my_group = MyProc->waitProcLock->groupLeader;
  for_each_proclock(lock.procLocks, offsetof(PROCLOCK, lockLink), [&](const PROCLOCK& other) {
    if (other.groupLeader == my_group || wait.blocker_holds) return;
    PGPROC* process = other.tag.myProc;
    wait.blocker_holds = (other.holdMask & conflicts) != 0;
    const bool is_ahead =
        process->waitLock == &lock && (LOCKBIT_ON(process->waitLockMode) & conflicts) != 0 &&
        pg_atomic_read_u64(&process->waitStart) <= pg_atomic_read_u64(&MyProc->waitStart);
    if (wait.blocker_holds || (is_ahead && wait.blocker == nullptr)) {
      wait.blocker = other.groupLeader;
      wait.blocker_pid = other.groupLeader->pid;
    }
  });
}

}  // namespace

std::optional<LockWait> inspect_lock_wait() {
  // Whoever grants the lock clears this pointer, but our own request keeps the lock in the table.
  const LOCK* lock = *const_cast<LOCK* volatile*>(&MyProc->waitLock);
  if (lock == nullptr) return std::nullopt;
  LockWait wait = {.mode = GetLockmodeName(LOCK_LOCKMETHOD(*lock), MyProc->waitLockMode)};
  take_relation(lock->tag, wait);

  LWLock* partition_lock = LockHashPartitionLock(LockTagHashCode(&lock->tag));
  LWLockAcquire(partition_lock, LW_SHARED);
  const bool still_waits = MyProc->waitLock != nullptr;
  if (still_waits) find_blocker(*lock, wait);
  LWLockRelease(partition_lock);

  if (!still_waits) return std::nullopt;
  if (lock->tag.locktag_type == LOCKTAG_TRANSACTION) find_awaited_row(wait);
  return wait;
}

}  // namespace waitlab::postgres
