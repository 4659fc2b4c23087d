// SQL functions over the lifetime totals. The views add up the slots.
#include "hooks/postgres/sql_support.h"

namespace waitlab::postgres {
namespace {

constexpr int64_t kLwLockOverflowKey = -1;
constexpr int64_t kFlatOverflowKey = -2;

template <typename AddRows>
Datum report_ledgers(FunctionCallInfo fcinfo, AddRows add_rows) {
  flush_own_waits();
  waitlab_totals_read read = {allocate_array<waitlab_event_total>(event_row_capacity())};
  ResultSet result(fcinfo);
  for (uint32_t slot = 0; slot < collector().config().slot_count; ++slot) {
    if (retry_while_busy([&] { return collector().slot(slot).ledger.read(read); }) != WAITLAB_OK) {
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
    result.add({Int64GetDatum(incarnation()), count_cell(read.commit_count),
                count_cell(read.abort_count), count_cell(read.prepare_count)});
  });
}

WAITLAB_SQL_FUNCTION(pg_stat_reset_wait_event_totals) {
  require_superuser("reset the wait totals");
  flush_own_waits();
  waitlab_totals_read scratch = {allocate_array<waitlab_event_total>(event_row_capacity())};
  for (uint32_t slot = 0; slot < collector().config().slot_count; ++slot) {
    retry_while_busy([&] { return collector().slot(slot).ledger.reset(scratch); });
  }
  PG_RETURN_VOID();
}

}  // namespace waitlab::postgres
