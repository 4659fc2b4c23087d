// Both rules, on each input read in two ways: as a protocol exchange, whose truth is known, and as
// rows that no server need ever write.
#include "fuzz/analyses.h"
#include "fuzz/harness.h"
#include "hooks/trace/trace_limits.h"
#include "sim/search/trial.h"

namespace waitlab::fuzz {
namespace {

constexpr uint32_t kRowsMax = 128;  // For each of up to three backends.
constexpr auto kKindCount = static_cast<uint32_t>(RecordKind::kOtherMarker) + 1;
constexpr auto kScopeCount = static_cast<uint32_t>(Scope::kWorker) + 1;

NameId draw_name(sim::Choices& choices, RecordKind kind, NameTable& names) {
  if (kind == RecordKind::kOtherMarker) return names.intern(kMarkerType, "FromTheFuture");
  if (kind != RecordKind::kWait) return names.intern(kMarkerType, marker_name(kind));
  switch (choices.below(4)) {
    case 0: return names.intern("IO", "DataFileRead");
    case 1: return names.intern("Lock", "transactionid");
    case 2: return names.intern("Client", "ClientRead");
    default: return names.intern("Client", "ClientWrite");
  }
}

// Numbers are small, so that they often agree, or as large as a trace file may hold.
Row draw_row(sim::Choices& choices, const Row& previous, bool scoped, NameTable& names) {
  Row row = {.seq = previous.seq + (choices.chance(1, 16) ? 3 : 1)};
  const uint32_t kind = choices.below(kKindCount + 8);
  row.kind = kind < kKindCount ? static_cast<RecordKind>(kind) : RecordKind::kWait;
  row.name = draw_name(choices, row.kind, names);
  row.timestamp_ns =
      choices.chance(1, 32)
          ? choices.one_of(std::array<int64_t, 2>{0, kTraceTimeNsMax})
          : std::min(previous.timestamp_ns + int64_t{300} * choices.below(8), kTraceTimeNsMax);
  row.value = choices.below(16);
  if (row.is_wait()) {
    row.value = row.value == 15 ? kTraceTimeNsMax / (int64_t{3} * kRowsMax) : row.value * 100;
  } else {
    row.depth = choices.one_of(std::array{0, 0, 0, 0, 1, 2, 3, INT32_MAX});
  }
  if (!scoped) return row;
  row.scope = static_cast<Scope>(choices.below(kScopeCount));
  row.link = std::max(kNoLink, row.seq + 1 - choices.below(16));
  return row;
}

Trace draw_arbitrary_trace(sim::Choices choices) {
  Trace trace;
  const bool scoped = choices.chance(1, 2);
  const auto backend_count = static_cast<int32_t>(choices.between(1, 3));
  for (int32_t pid = 1; pid <= backend_count; ++pid) {
    BackendTrace backend = {.pid = pid};
    Row row = {.seq = choices.one_of(std::array<int64_t, 4>{-1, -1, 4, INT64_MAX - 1024})};
    do {
      row = draw_row(choices, row, scoped, trace.names);
      backend.rows.push_back(row);
    } while (backend.rows.size() < kRowsMax && choices.chance(15, 16));
    trace.backends.push_back(std::move(backend));
  }
  return trace;
}

}  // namespace
}  // namespace waitlab::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace waitlab;
  const sim::Choices choices({data, size});
  const sim::Findings findings = sim::AttributionCase(choices).check(fuzz::linked_host());
  fuzz::report(findings.probes, findings.failure());
  fuzz::check_analyses(fuzz::draw_arbitrary_trace(choices));
  return 0;
}
