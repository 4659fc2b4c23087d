// Each count, total, maximum and bucket is the truth's. Beside a writer, each lies between what
// must have been counted and what may have been.
#include "sim/check/resets.h"

namespace waitlab::sim {
namespace {

const auto kBucketNames = [] {
  std::array<std::string, WAITLAB_BUCKET_COUNT> names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = "bucket " + std::to_string(i);
  return names;
}();

// Returns what is wrong, or nothing.
std::string compare(const EventCatalog& events, const visit::Statistics& got, const Tally& tally) {
  std::string wrong;
  const auto expect = [&](const Bounds& bounds, uint64_t value, const char* field, uint32_t event) {
    if (bounds.hold(value) || !wrong.empty()) return;
    wrong = std::string("has ") + field + (event == 0 ? "" : " of " + events.label_of(event)) +
            " at " + bounds.against(value);
  };
  for (const waitlab_event_statistics& row : got.rows) {
    const Counts* counts = tally.find(row.event);
    if (counts == nullptr)
      return "has a row for " + events.label_of(row.event) + " where none is due";
    expect(counts->calls, row.calls, "the calls", row.event);
    expect(counts->total_ns, row.total_ns, "the total", row.event);
    expect(counts->max_ns, row.max_ns, "the maximum", row.event);
    for (size_t bucket = 0; bucket < WAITLAB_BUCKET_COUNT; ++bucket) {
      expect(counts->buckets[bucket], row.buckets[bucket], kBucketNames[bucket].c_str(), row.event);
    }
  }
  for (const Counts& counts : tally.rows) {
    if (std::ranges::count(got.rows, counts.event, &waitlab_event_statistics::event) != 0) continue;
    expect(counts.calls, 0, "the calls", counts.event);
  }
  expect(tally.flat_overflow.calls, got.read.flat_overflow_count, "flat overflows", 0);
  expect(tally.lwlock_overflow.calls, got.read.lwlock_overflow_count, "LWLock overflows", 0);
  return wrong;
}

Verdict check_statistics_true(const Evidence& evidence) {
  const auto check_read = [&](const Visit& visit, const visit::Statistics& got, const Tenancy& of) {
    const Resets resets(evidence, of, visit);
    // Against this tenancy the figures prove nothing, since the read cannot have been of it.
    if (!resets.count.hold(got.read.reset_count) || resets.starts.empty()) {
      return Verdict::unchecked("a reset count is wrong");
    }
    evidence.probes.reach(Probe::kFlatOverflow, got.read.flat_overflow_count != 0);
    evidence.probes.reach(Probe::kTrancheOverflow, got.read.lwlock_overflow_count != 0);
    const WaitList& list = of.counted;
    std::string wrong;
    for (const size_t start : resets.starts) {
      wrong = compare(evidence.scenario.events, got,
                      list.tally(list.earlier, start, list.due_for(visit, visit.slot),
                                 list.born_before(visit.in_slot().returned)));
      if (wrong.empty()) return Verdict::held();
    }
    return Verdict::violated(wrong);
  };
  return each_statistics_read(evidence, check_read);
}

}  // namespace

Property statistics_true() { return {"statistics-true", check_statistics_true}; }

}  // namespace waitlab::sim
