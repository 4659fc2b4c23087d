// Looks up, in the server's lock table, what this process is waiting for and who is in its way.
#pragma once

#include <optional>

#include "hooks/postgres/postgres_api.h"

namespace waitlab::postgres {

struct LockWait {
  const char* mode;
  Oid database;
  Oid relation;  // For a row lock, the row's table. InvalidOid if the lock is on none.
  // One that holds the lock in a conflicting mode or, failing that, one that asked for it earlier.
  const PGPROC* blocker;
  int32_t blocker_pid;  // 0 for a prepared transaction.
  bool blocker_holds;
};

// Nothing if the lock has been granted. Takes the table's locks, so it needs a safe point.
std::optional<LockWait> inspect_lock_wait();

}  // namespace waitlab::postgres
