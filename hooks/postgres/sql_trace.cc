// SQL functions over the rings.
#include <algorithm>
#include <cmath>
#include <span>

#include "hooks/attribute/attribution.h"
#include "hooks/postgres/activity.h"
#include "hooks/postgres/sql_support.h"

namespace waitlab::postgres {
namespace {

struct RingCopy {
  int32_t pid = 0;
  std::span<const waitlab_record> records;
};

// Empty if there is no such ring. The lock is free again before any row is made.
RingCopy copy_ring(int32_t slot) {
  const waitlab_config& config = collector().config();
  if (slot < 0 || static_cast<uint32_t>(slot) >= config.slot_count) return {};
  flush_own_waits();
  waitlab_trace_read read = {.records = allocate_array<waitlab_record>(config.ring_capacity),
                             .record_capacity = config.ring_capacity};
  if (collector().slot(slot).ring.read({}, read) != WAITLAB_OK) return {};
  return {read.owner_pid, {read.records, read.record_count}};
}

Row row_of(const waitlab_record& record) {
  return {.seq = static_cast<int64_t>(record.position),
          .timestamp_ns = record.timestamp_ns,
          .value = record.value,
          .link = record.link,
          .depth = record.kind == WAITLAB_WAIT ? 0 : static_cast<int32_t>(record.detail),
          .kind = RecordKind{record.kind},
          .scope = Scope{record.scope}};
}

struct NamedRow {
  Row row;
  WaitName name;
};

struct NamedTotal {
  Total total;
  WaitName name;
};

// The rules use the heap and exceptions, so this calls nothing of PostgreSQL's. Returns how many
// totals there are, which is at most one for each row, or nothing if memory ran out.
std::optional<size_t> total_by_statement(int32_t pid, std::span<const NamedRow> rows,
                                         AttributionRule rule, NamedTotal* totals) noexcept {
  try {
    Trace trace;
    std::vector<WaitName> names_by_id;
    BackendTrace& backend = trace.backends.emplace_back(BackendTrace{pid});
    for (const NamedRow& named : rows) {
      Row& row = backend.rows.emplace_back(named.row);
      row.name = trace.names.intern(named.name.type, named.name.event);
      row.kind = trace.names[row.name].kind;
      if (row.name == names_by_id.size()) names_by_id.push_back(named.name);
    }
    size_t count = 0;
    for (const Total& total : attribute_trace(trace, rule).totals) {
      totals[count++] = {total, names_by_id[total.name]};
    }
    return count;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

// REQUIRES: the rows are in strictly ascending seq.
Datum report_by_statement(FunctionCallInfo fcinfo, int32_t pid, std::span<const NamedRow> rows,
                          AttributionRule rule) {
  auto* totals = allocate_array<NamedTotal>(rows.size());
  const std::optional<size_t> count = total_by_statement(pid, rows, rule, totals);
  if (!count) ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));

  ResultSet result(fcinfo);
  for (const auto& [total, name] : std::span(totals, *count)) {
    const Account& account = total.account;
    const bool is_statement = account.bucket == Bucket::kStatement;
    result.add({is_statement ? text_cell(psprintf(INT64_FORMAT, account.seq))
                             : text_cell(bucket_name(account.bucket)),
                is_statement ? Int64GetDatum(account.seq) : Cell(),
                account.query_id ? Int64GetDatum(*account.query_id) : Cell(),
                text_cell(phase_name(account.phase)), text_cell(name.type), text_cell(name.event),
                count_cell(total.calls), microseconds_cell(total.total_ns)});
  }
  return result.finish();
}

// One pg_wait_event_trace_record. A value that its kind of row does not use may be null.
NamedRow row_from(HeapTupleHeader record) {
  const auto field = [&](const char* name, bool is_needed) {
    bool is_null = false;
    const Datum value = GetAttributeByName(record, name, &is_null);
    if (is_null && is_needed) {
      ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("a record has no %s", name));
    }
    return is_null ? Datum{0} : value;
  };
  const WaitName name = {TextDatumGetCString(field("wait_event_type", true)),
                         TextDatumGetCString(field("wait_event", true))};
  Row row = {.seq = DatumGetInt64(field("seq", true))};
  if (name.type == kMarkerType) {
    row.value = DatumGetInt64(field("query_id", false));
    row.depth = DatumGetInt32(field("depth", false));
    return {row, name};
  }
  constexpr double kDurationUsMax = 1e12;
  const double duration_us = DatumGetFloat8(field("duration_us", true));
  if (!(duration_us >= 0 && duration_us <= kDurationUsMax)) {
    ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("a duration_us of %g is not between 0 and %g", duration_us, kDurationUsMax));
  }
  row.value = std::llround(duration_us * 1000);
  return {row, name};
}

AttributionRule rule_named(const char* name) {
  for (const AttributionRule rule : {AttributionRule::kExact, AttributionRule::kReference}) {
    if (attribution_rule_name(rule) == name) return rule;
  }
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("unknown attribution rule \"%s\"", name),
          errhint("The rules are \"exact\" and \"reference\"."));
}

}  // namespace

WAITLAB_SQL_FUNCTION(pg_waitlab_procnumber) { PG_RETURN_UINT32(slot_of(MyProc)); }

WAITLAB_SQL_FUNCTION(pg_get_wait_event_trace) {
  const int32_t slot = PG_GETARG_INT32(0);
  const RingCopy ring = copy_ring(slot);
  // After the copy, so that no wait is given twice.
  const std::optional<Record> wait =
      ring.pid != 0 ? shared.posts[slot].wait_of(ring.pid) : std::nullopt;
  ResultSet result(fcinfo);
  const auto add = [&](Cell seq, const Row& row, WaitName name, int64_t query_id) {
    result.add({Int32GetDatum(ring.pid), seq, Int64GetDatum(row.timestamp_ns), text_cell(name.type),
                text_cell(name.event), microseconds_cell(row.duration_ns()),
                Int64GetDatum(query_id), Int32GetDatum(row.depth), text_cell(scope_name(row.scope)),
                row.link == kNoLink ? Cell() : Int64GetDatum(row.link)});
  };
  for (const waitlab_record& record : ring.records) {
    const Row row = row_of(record);
    add(Int64GetDatum(row.seq), row, record_name(row.kind, record.detail), row.query_id());
  }
  // It has no seq yet, which also hides it from a program that polls for greater ones.
  if (wait) {
    Activity activity;
    const bool has_id = wait->scope != Scope::kIdleInTransaction &&
                        read_activity(ProcGlobal->allProcs[slot], activity);
    const Row row = {.timestamp_ns = wait->timestamp_ns,
                     .value = wait->value,
                     .link = wait->link,
                     .scope = wait->scope};
    add(Cell(), row, wait_name(wait->detail), has_id ? activity.query_id : 0);
  }
  return result.finish();
}

WAITLAB_SQL_FUNCTION(pg_wait_event_trace_by_statement) {
  const AttributionRule rule = rule_named(text_to_cstring(PG_GETARG_TEXT_PP(1)));
  const RingCopy ring = copy_ring(PG_GETARG_INT32(0));
  const std::span rows(allocate_array<NamedRow>(ring.records.size()), ring.records.size());
  std::ranges::transform(ring.records, rows.begin(), [](const waitlab_record& record) {
    return NamedRow{row_of(record), record_name(RecordKind{record.kind}, record.detail)};
  });
  return report_by_statement(fcinfo, ring.pid, rows, rule);
}

WAITLAB_SQL_FUNCTION(pg_wait_event_trace_attribute) {
  constexpr int64_t kTotalNsMax = INT64_MAX / 2;
  ArrayType* array = PG_GETARG_ARRAYTYPE_P(0);
  Datum* records = nullptr;
  int count = 0;
  deconstruct_array(array, ARR_ELEMTYPE(array), -1, false, TYPALIGN_DOUBLE, &records, nullptr,
                    &count);
  const std::span rows(allocate_array<NamedRow>(count), static_cast<size_t>(count));
  int64_t total_ns = 0;
  for (int i = 0; i < count; ++i) {
    rows[i] = row_from(DatumGetHeapTupleHeader(records[i]));
    if (rows[i].name.type != kMarkerType) total_ns += rows[i].row.value;
    if (total_ns > kTotalNsMax) {
      ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
              errmsg("the durations add up to more than 146 years"));
    }
  }
  const auto seq_of = [](const NamedRow& it) { return it.row.seq; };
  std::ranges::sort(rows, {}, seq_of);
  if (const auto twin = std::ranges::adjacent_find(rows, {}, seq_of); twin != rows.end()) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("two records have seq " INT64_FORMAT, twin->row.seq));
  }
  return report_by_statement(fcinfo, 0, rows, AttributionRule::kReference);
}

WAITLAB_SQL_FUNCTION(pg_stat_clear_orphaned_wait_event_rings) {
  require_superuser("free the traces of exited processes");
  int64_t freed_count = 0;
  for (uint32_t slot = 0; slot < collector().config().slot_count; ++slot) {
    if (shared.recording->sweep(slot)) ++freed_count;
  }
  PG_RETURN_INT64(freed_count);
}

}  // namespace waitlab::postgres
