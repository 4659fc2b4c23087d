#include "hooks/postgres/activity.h"

#include "hooks/record/platform.h"

namespace waitlab::postgres {
namespace {

// The entries are one array, whose address the server shows only by that of our own.
const volatile PgBackendStatus* status_of(const PGPROC& process) {
  if (MyBEEntry == nullptr || &process == MyProc) return MyBEEntry;
#if PG_VERSION_NUM >= 170000
  if (slot_of(&process) >= ProcGlobal->allProcCount) return nullptr;
  return MyBEEntry + (&process - MyProc);
#else
  const int id = process.backendId;
  if (id == InvalidBackendId || MyBackendId == InvalidBackendId) return nullptr;
  return MyBEEntry + (id - MyBackendId);
#endif
}

}  // namespace

bool read_activity(const PGPROC& process, Activity& out) {
  const volatile PgBackendStatus* status = status_of(process);
  // The writer may have been descheduled in the middle, and nobody should wait for a note.
  constexpr int kAttemptsMax = 100;
  for (int attempt = 0; status != nullptr && attempt < kAttemptsMax; ++attempt) {
    int before = 0;
    int after = 0;
    pgstat_begin_read_activity(status, before);
    out.pid = status->st_procpid;
    out.role = status->st_userid;
    out.query_id = static_cast<int64_t>(status->st_query_id);
    out.transaction_start = status->st_xact_start_timestamp;
    out.statement_start = status->st_activity_start_timestamp;
    strlcpy(out.text.data(), status->st_activity_raw, out.text.size());
    pgstat_end_read_activity(status, after);
    if (pgstat_read_activity_complete(before, after)) return out.pid != 0 && out.pid == process.pid;
  }
  return false;
}

int64_t as_clock_ns(TimestampTz moment) {
  return platform::now_ns() - (GetCurrentTimestamp() - moment) * 1000;
}

}  // namespace waitlab::postgres
