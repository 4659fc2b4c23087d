// Memory and locks for a program whose "processes" are threads.
#include <pthread.h>

#include <array>
#include <cstdlib>

#include "hooks/record/platform.h"

namespace waitlab::platform {
namespace {

struct HostLock {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
};

std::array<HostLock, kLockCount> host_locks;

}  // namespace

void* allocate(size_t size) { return std::calloc(1, size); }

void deallocate(void* memory, size_t /*size*/) { std::free(memory); }

void lock(LockId id, LockMode mode) {
  pthread_rwlock_t* rwlock = &host_locks.at(id).lock;
  const int error =
      mode == LockMode::kShared ? pthread_rwlock_rdlock(rwlock) : pthread_rwlock_wrlock(rwlock);
  if (error != 0) std::abort();
}

bool try_lock(LockId id) { return pthread_rwlock_trywrlock(&host_locks.at(id).lock) == 0; }

void unlock(LockId id) { pthread_rwlock_unlock(&host_locks.at(id).lock); }

}  // namespace waitlab::platform
