/* The server's header, but with spinlocks that the scheduler takes and releases. */
#pragma once

#include_next "storage/s_lock.h"

#undef S_LOCK
#undef S_UNLOCK
#undef S_INIT_LOCK
#define S_LOCK(lock) waitlab_live_spin_lock(lock)
#define S_UNLOCK(lock) waitlab_live_spin_unlock(lock)
#define S_INIT_LOCK(lock) ((void)(*(volatile slock_t*)(lock) = 0))
