// SQL functions over each process's statistics.
#include "hooks/postgres/sql_support.h"

namespace waitlab::postgres {
namespace {

waitlab_owner owner_of(const PgBackendStatus& backend) {
  return {backend.st_procpid, backend.st_proc_start_timestamp};
}

Cell backend_type_cell(const PgBackendStatus& backend) {
  return text_cell(GetBackendTypeDesc(backend.st_backendType));
}

// Calls `add_rows` for each process that the argument names and that the caller may see.
template <typename AddRows>
Datum report_statistics(FunctionCallInfo fcinfo, AddRows add_rows) {
  flush_own_waits();
  waitlab_statistics_read read = {allocate_array<waitlab_event_statistics>(event_row_capacity())};
  const bool sees_all = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
  const int backend_count = pgstat_fetch_stat_numbackends();
  ResultSet result(fcinfo);
  for (int index = 1; index <= backend_count; ++index) {
    const PgBackendStatus& backend = backend_status(index);
    if (!PG_ARGISNULL(0) && PG_GETARG_INT32(0) != backend.st_procpid) continue;
    if (!sees_all && !has_privs_of_role(GetUserId(), backend.st_userid)) continue;
    const PGPROC* process = BackendPidGetProc(backend.st_procpid);
    if (process == nullptr) process = AuxiliaryPidGetProc(backend.st_procpid);
    if (process == nullptr) continue;
    // The slot may change hands at any time, but it answers only to the owner that was checked.
    const uint32_t slot = slot_of(process);
    const waitlab_result outcome = retry_while_busy(
        [&] { return collector().slot(slot).statistics.read(owner_of(backend), read); });
    if (outcome == WAITLAB_OK) add_rows(result, backend, slot, read);
  }
  return result.finish();
}

const PgBackendStatus* find_backend(int pid) {
  for (int index = pgstat_fetch_stat_numbackends(); index >= 1; --index) {
    if (backend_status(index).st_procpid == pid) return &backend_status(index);
  }
  return nullptr;
}

// The rule for signalling a backend.
bool may_reset(Oid target_role) {
  if (!OidIsValid(target_role) || superuser_arg(target_role)) return superuser();
  return has_privs_of_role(GetUserId(), target_role) ||
         has_privs_of_role(GetUserId(), ROLE_PG_SIGNAL_BACKEND);
}

void reset_other_backend(int pid) {
  pgstat_clear_backend_activity_snapshot();
  const PGPROC* process = BackendPidGetProc(pid);
  const PgBackendStatus* backend = find_backend(pid);
  if (process == nullptr || backend == nullptr) {
    ereport(WARNING, errmsg("PID %d is not a PostgreSQL backend process", pid));
    return;
  }
  if (!may_reset(backend->st_userid)) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("permission denied to reset the wait statistics of PID %d", pid));
  }
  collector().slot(slot_of(process)).statistics.request_reset(owner_of(*backend));
}

}  // namespace

WAITLAB_SQL_FUNCTION(pg_stat_get_wait_event_timing) {
  return report_statistics(fcinfo, [](ResultSet& result, const PgBackendStatus& backend,
                                      uint32_t slot, const waitlab_statistics_read& read) {
    for (size_t i = 0; i < read.row_count; ++i) {
      const waitlab_event_statistics& row = read.rows[i];
      if (row.calls == 0) continue;
      const WaitName name = wait_name(row.event);
      result.add({Int32GetDatum(backend.st_procpid), backend_type_cell(backend),
                  UInt32GetDatum(slot), text_cell(name.type), text_cell(name.event),
                  count_cell(row.calls), milliseconds_cell(row.total_ns),
                  microseconds_cell(row.total_ns, row.calls), microseconds_cell(row.max_ns),
                  counts_cell(row.buckets)});
    }
  });
}

WAITLAB_SQL_FUNCTION(pg_stat_get_wait_event_timing_overflow) {
  return report_statistics(fcinfo, [](ResultSet& result, const PgBackendStatus& backend,
                                      uint32_t slot, const waitlab_statistics_read& read) {
    result.add({Int32GetDatum(backend.st_procpid), backend_type_cell(backend), UInt32GetDatum(slot),
                count_cell(read.lwlock_overflow_count), count_cell(read.flat_overflow_count),
                count_cell(read.reset_count)});
  });
}

WAITLAB_SQL_FUNCTION(pg_stat_reset_wait_event_timing) {
  if (!PG_ARGISNULL(0) && PG_GETARG_INT32(0) != MyProcPid) {
    reset_other_backend(PG_GETARG_INT32(0));
  } else if (record::Recorder* recorder = this_process.recorder()) {
    recorder->reset_own_statistics();
  }
  PG_RETURN_VOID();
}

WAITLAB_SQL_FUNCTION(pg_stat_reset_wait_event_timing_all) {
  require_superuser("reset every process's wait statistics");
  collector().request_reset_of_all();
  PG_RETURN_VOID();
}

WAITLAB_SQL_FUNCTION(pg_wait_event_tracing_capacity) {
  ResultSet result(fcinfo);
  result.add({text_cell("LWLock"), UInt32GetDatum(collector().config().max_tranches)});
  for (uint32_t top_byte = 0; top_byte < record::kClassCapacities.size(); ++top_byte) {
    const uint32_t capacity = record::kClassCapacities[top_byte];
    if (capacity == 0) continue;
    // This is the server's name for a class that it does not have.
    const std::string_view type = pgstat_get_wait_event_type(top_byte << 24);
    if (type != "???") result.add({text_cell(type), UInt32GetDatum(capacity)});
  }
  return result.finish();
}

WAITLAB_SQL_FUNCTION(pg_wait_event_tracing_hooks_installed) {
  const record::Recorder* recorder = this_process.recorder();
  PG_RETURN_BOOL(recorder != nullptr && recorder->hooks_installed());
}

}  // namespace waitlab::postgres
