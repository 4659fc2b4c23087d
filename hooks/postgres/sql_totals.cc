// SQL functions over the lifetime totals.
#include "hooks/postgres/sql_support.h"

namespace waitlab::postgres {
namespace {

constexpr int64_t kLwLockOverflowKey = -1;
constexpr int64_t kFlatOverflowKey = -2;

waitlab_result read_ledger(uint32_t slot, waitlab_totals_read& read) {
  return retry_while_busy([&] { return collector().slot(slot).ledger.read(read); });
}

template <typename AddRows>
Datum report_ledgers(FunctionCallInfo fcinfo, AddRows add_rows) {
  flush_own_waits();
  waitlab_totals_read read = {allocate_array<waitlab_event_total>(event_row_capacity())};
  ResultSet result(fcinfo);
  for (uint32_t slot = 0; slot < collector().config().slot_count; ++slot) {
    if (read_ledger(slot, read) != WAITLAB_OK) {
      ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
              errmsg("the wait totals have overflowed"), errhint("Only a restart clears them."));
    }
    add_rows(result, read);
  }
  return result.finish();
}

void add_total(ResultSet& result, WaitName name, int64_t key, waitlab_total total) {
  if (total.calls == 0) return;
  result.add({text_cell(name.type), text_cell(name.event), Int64GetDatum(key),
              count_cell(total.calls), count_cell(total.total_ns)});
}

Cell moment_cell(TimestampTz moment) {
  return moment != 0 ? Cell(TimestampTzGetDatum(moment)) : Cell();
}

}  // namespace

WAITLAB_SQL_FUNCTION(pg_waitlab_slot_totals) {
  return report_ledgers(fcinfo, [](ResultSet& result, const waitlab_totals_read& read) {
    for (size_t i = 0; i < read.row_count; ++i) {
      add_total(result, wait_name(read.rows[i].event), read.rows[i].event, read.rows[i].total);
    }
    add_total(result, {"LWLock", "<overflow>"}, kLwLockOverflowKey, read.lwlock_overflow);
    add_total(result, {"<overflow>", "<overflow>"}, kFlatOverflowKey, read.flat_overflow);
  });
}

WAITLAB_SQL_FUNCTION(pg_waitlab_slot_transactions) {
  return report_ledgers(fcinfo, [](ResultSet& result, const waitlab_totals_read& read) {
    result.add({Int64GetDatum(shared.totals_epoch->incarnation), count_cell(read.commit_count),
                count_cell(read.abort_count), count_cell(read.prepare_count)});
  });
}

// It waits for a reset to end. So if two calls agree, none ran between them.
WAITLAB_SQL_FUNCTION(pg_waitlab_totals_epoch) {
  LWLockAcquire(shared.totals_epoch->lock, LW_SHARED);
  const TotalsEpoch epoch = *shared.totals_epoch;
  LWLockRelease(shared.totals_epoch->lock);

  waitlab_totals_read read = {allocate_array<waitlab_event_total>(event_row_capacity())};
  const uint32_t slot_count = collector().config().slot_count;
  uint64_t invalid_count = 0;
  uint32_t capturing_count = 0;
  for (uint32_t slot = 0; slot < slot_count; ++slot) {
    if (read_ledger(slot, read) != WAITLAB_OK) ++invalid_count;
    if (shared.posts[slot].is_capturing()) ++capturing_count;
  }
  ResultSet result(fcinfo);
  result.add({count_cell(invalid_count), UInt32GetDatum(slot_count),
              UInt32GetDatum(capturing_count), Int64GetDatum(epoch.reset_count),
              moment_cell(epoch.reset_ended), moment_cell(epoch.reset_began)});
  return result.finish();
}

WAITLAB_SQL_FUNCTION(pg_stat_reset_wait_event_totals) {
  require_superuser("reset the wait totals");
  flush_own_waits();
  waitlab_totals_read scratch = {allocate_array<waitlab_event_total>(event_row_capacity())};
  TotalsEpoch& epoch = *shared.totals_epoch;
  LWLockAcquire(epoch.lock, LW_EXCLUSIVE);
  ++epoch.reset_count;
  epoch.reset_began = GetCurrentTimestamp();
  for (uint32_t slot = 0; slot < collector().config().slot_count; ++slot) {
    retry_while_busy([&] { return collector().slot(slot).ledger.reset(scratch); });
  }
  epoch.reset_ended = GetCurrentTimestamp();
  LWLockRelease(epoch.lock);
  PG_RETURN_VOID();
}

}  // namespace waitlab::postgres
