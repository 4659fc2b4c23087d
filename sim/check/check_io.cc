// I/O histograms: every sample is counted once, and flushes keep to their policy.
#include <algorithm>

#include "sim/check/checkers.h"
#include "sim/check/io_validity.h"
#include "sim/check/tally.h"

namespace waitlab::sim {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

struct Sample {
  uint32_t backend_type;
  const Call* count;
  Interval flushed;
};

// One process's view of when it may and must flush.
class FlushPolicy {
 public:
  // Returns what is wrong with the outcome of this flush, or null.
  const char* judge(const Call& call, bool lock_may_be_busy, Findings& findings) {
    const int64_t now_ns = call.first_clock_ns;
    const bool overdue = now_ns - put_off_since_ns_.value_or(now_ns) >= 60 * kSecondNs;
    const bool too_soon = flushed_at_ns_ && now_ns - *flushed_at_ns_ < kSecondNs;
    const auto outcome = static_cast<waitlab_io_flush>(call.count);
    if (outcome == WAITLAB_IO_FLUSHED) {
      flushed_at_ns_ = now_ns;
      put_off_since_ns_.reset();
    } else if (!put_off_since_ns_) {
      put_off_since_ns_ = now_ns;
    }
    findings.reach(Probe::kFlushRefused, outcome == WAITLAB_IO_REFUSED);
    findings.reach(Probe::kFlushTooSoon, outcome == WAITLAB_IO_TOO_SOON);
    findings.reach(Probe::kFlushOverdue, overdue && call.argument == 0);

    if (call.argument != 0 || overdue) {
      return outcome == WAITLAB_IO_FLUSHED ? nullptr : "put off a flush that was forced or overdue";
    }
    if (call.blocked) return "waited for the lock in a flush that must not wait";
    if (too_soon != (outcome == WAITLAB_IO_TOO_SOON)) return "did not keep to one flush a second";
    return outcome == WAITLAB_IO_REFUSED && !lock_may_be_busy ? "was refused a free lock" : nullptr;
  }

 private:
  std::optional<int64_t> flushed_at_ns_;
  std::optional<int64_t> put_off_since_ns_;
};

bool others_use_io(const History& history, const Call& flush) {
  const auto overlaps = [&](const auto& other) { return other.when.overlaps(flush.when); };
  const auto flushes_too = [&](const Call& other) {
    return &other != &flush &&
           (other.kind == CallKind::kFlushIo || other.kind == CallKind::kExit) && overlaps(other);
  };
  return std::any_of(history.io_reads.begin(), history.io_reads.end(), overlaps) ||
         std::any_of(history.io_resets.begin(), history.io_resets.end(), overlaps) ||
         std::any_of(history.calls.begin(), history.calls.end(),
                     [&](const std::vector<Call>& calls) {
                       return std::any_of(calls.begin(), calls.end(), flushes_too);
                     });
}

void follow_slot(const Evidence& evidence, uint32_t slot, std::vector<Sample>& samples,
                 Findings& findings) {
  const History& history = evidence.run.history;
  FlushPolicy policy;
  uint32_t backend_type = 0;
  size_t first_pending = samples.size();
  for (const Call& call : history.calls[slot]) {
    if (call.kind == CallKind::kStartProcess) {
      policy = {};
      backend_type = call.count;
      first_pending = samples.size();
    } else if (call.kind == CallKind::kCountIo &&
               is_timed_io(backend_type, io_kind(call.argument))) {
      samples.push_back({backend_type, &call, {}});
    }
    const bool is_flush = call.kind == CallKind::kFlushIo;
    if ((!is_flush && call.kind != CallKind::kExit) || first_pending == samples.size()) continue;
    const bool returned = call.when.returned != kNeverTick;
    if (is_flush && returned) {
      if (const char* wrong = policy.judge(call, others_use_io(history, call), findings)) {
        findings.violate(Invariant::kFlushPolicy, evidence.scenario.slot_name(slot) + ' ' + wrong);
      }
      if (call.count != WAITLAB_IO_FLUSHED) continue;
    }
    for (; first_pending < samples.size(); ++first_pending)
      samples[first_pending].flushed = call.when;
  }
}

struct CellBounds {
  uint32_t io;
  Bounds operations;
  std::array<Bounds, WAITLAB_BUCKET_COUNT> buckets;
};

std::vector<CellBounds> bound_cells(const Evidence& evidence, const IoVisit& visit,
                                    const std::vector<Sample>& samples, Findings& findings) {
  std::vector<CellBounds> cells;
  for (const Sample& sample : samples) {
    if (sample.backend_type != visit.backend_type || sample.flushed.began > visit.when.returned)
      continue;
    bool certain = sample.flushed.before(visit.when);
    bool erased = false;
    for (const Visit& reset : evidence.run.history.io_resets) {
      certain = certain && (reset.when.before(sample.flushed) || visit.when.before(reset.when));
      erased = erased || (sample.flushed.before(reset.when) && reset.when.before(visit.when));
      findings.reach(Probe::kIoResetMissedPending,
                     sample.count->when.before(reset.when) && reset.when.before(sample.flushed));
    }
    if (erased) continue;
    findings.reach(Probe::kSampleWithoutOperations, certain && sample.count->count == 0);
    auto cell = std::find_if(cells.begin(), cells.end(),
                             [&](const CellBounds& it) { return it.io == sample.count->argument; });
    if (cell == cells.end()) cell = cells.insert(cell, {.io = sample.count->argument});
    uint32_t bucket = 0;
    while (bucket + 1 < evidence.scenario.settings.io_buckets &&
           sample.count->amount >= int64_t{8192} << bucket) {
      ++bucket;
    }
    cell->operations.add(sample.count->count, certain);
    cell->buckets[bucket].add(1, certain);
  }
  return cells;
}

bool is_cell_within(const waitlab_io_cell& cell, const CellBounds& bounds) {
  return bounds.operations.hold(cell.operation_count) &&
         std::equal(bounds.buckets.begin(), bounds.buckets.end(), cell.buckets,
                    [](Bounds bucket, uint64_t count) { return bucket.hold(count); });
}

bool snapshot_matches(const IoVisit& visit, std::vector<CellBounds> expected) {
  for (const waitlab_io_cell& cell : visit.cells) {
    if (!is_timed_io(visit.backend_type, cell.kind)) return false;
    const auto found = std::find_if(expected.begin(), expected.end(), [&](const CellBounds& it) {
      return it.io == io_code(cell.kind);
    });
    static constexpr CellBounds kEmpty = {};
    if (!is_cell_within(cell, found == expected.end() ? kEmpty : *found)) return false;
    if (found != expected.end()) expected.erase(found);
  }
  return std::all_of(expected.begin(), expected.end(),
                     [](const CellBounds& left_out) { return is_cell_within({}, left_out); });
}

}  // namespace

void check_io(const Evidence& evidence, Findings& findings) {
  const History& history = evidence.run.history;
  if (history.io_reads.empty()) return;
  std::vector<Sample> samples;
  for (uint32_t slot = 0; slot < history.calls.size(); ++slot) {
    follow_slot(evidence, slot, samples, findings);
  }
  for (const IoVisit& visit : history.io_reads) {
    if (visit.when.returned == kNeverTick) continue;
    if (!snapshot_matches(visit, bound_cells(evidence, visit, samples, findings))) {
      findings.violate(Invariant::kSamplesConserved,
                       "a snapshot of the I/O histograms has lost, gained or moved a sample");
    }
  }
}

}  // namespace waitlab::sim
