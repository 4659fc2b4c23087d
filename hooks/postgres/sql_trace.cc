// SQL functions over the rings.
#include <algorithm>
#include <span>

#include "hooks/attribute/attribution.h"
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

// Both strings outlive the call, and end with a zero.
WaitName record_name(const waitlab_record& record) {
  if (record.kind == WAITLAB_WAIT) return wait_name(record.detail);
  return {kMarkerType.data(), marker_name(RecordKind{record.kind}).data()};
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

struct NamedTotal {
  Total total;
  WaitName name;
};

// The rules use the heap and exceptions, so this calls nothing of PostgreSQL's. Returns how many
// totals there are, which is at most one for each record, or nothing if memory ran out.
std::optional<size_t> total_by_statement(const RingCopy& ring, const WaitName* names,
                                         AttributionRule rule, NamedTotal* totals) noexcept {
  try {
    Trace trace;
    std::vector<WaitName> names_by_id;
    BackendTrace& backend = trace.backends.emplace_back(BackendTrace{ring.pid});
    for (size_t i = 0; i < ring.records.size(); ++i) {
      Row& row = backend.rows.emplace_back(row_of(ring.records[i]));
      row.name = trace.names.intern(names[i].type, names[i].event);
      if (row.name == names_by_id.size()) names_by_id.push_back(names[i]);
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
  const RingCopy ring = copy_ring(PG_GETARG_INT32(0));
  ResultSet result(fcinfo);
  for (const waitlab_record& record : ring.records) {
    const WaitName name = record_name(record);
    const Row row = row_of(record);
    result.add({Int32GetDatum(ring.pid), Int64GetDatum(row.seq), Int64GetDatum(row.timestamp_ns),
                text_cell(name.type), text_cell(name.event), microseconds_cell(row.duration_ns()),
                Int64GetDatum(row.query_id()), Int32GetDatum(row.depth),
                text_cell(scope_name(row.scope)),
                row.link == kNoLink ? Cell() : Int64GetDatum(row.link)});
  }
  return result.finish();
}

WAITLAB_SQL_FUNCTION(pg_wait_event_trace_by_statement) {
  const AttributionRule rule = rule_named(text_to_cstring(PG_GETARG_TEXT_PP(1)));
  const RingCopy ring = copy_ring(PG_GETARG_INT32(0));
  auto* names = allocate_array<WaitName>(ring.records.size());
  std::ranges::transform(ring.records, names, record_name);
  auto* totals = allocate_array<NamedTotal>(ring.records.size());
  const std::optional<size_t> count = total_by_statement(ring, names, rule, totals);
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

WAITLAB_SQL_FUNCTION(pg_stat_clear_orphaned_wait_event_rings) {
  require_superuser("free the traces of exited processes");
  PG_RETURN_INT64(collector().sweep_orphans());
}

}  // namespace waitlab::postgres
