// Chooses what a page's timeline holds when the whole trace would be too much.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cli/page/page.h"

namespace waitlab::cli {

struct TimeRange {
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
};

struct TimelineBudget {
  size_t backends = 200;
  size_t records = 150'000;
  size_t slices = 100'000;  // Over all backends.
};

// One stretch of one backend's time, in summary.
struct TimeSlice {
  std::optional<NameId> longest;  // The wait with the most time here. ClientRead is a last resort.
  int percent = 0;                // That wait's share of the slice, rounded up.
  uint32_t wrong_lanes = 0;       // Bit n: lane n has a wrong charge here.
};

struct BackendTimeline {
  const BackendTrace* backend = nullptr;
  std::vector<const Row*> rows;   // Those that overlap a window, in order.
  std::vector<TimeSlice> slices;  // Empty if the timeline is complete.
};

struct LaneScore {
  uint64_t wrong_count = 0;
  int64_t wrong_ns = 0;
  int64_t unknown_ns = 0;
};

struct WrongCharge {
  const BackendTrace* backend = nullptr;
  const Row* wait = nullptr;
};

struct Timeline {
  TimeRange span;
  int64_t slice_ns = 1;
  bool complete = true;            // Every record of the backends below is there.
  std::vector<TimeRange> windows;  // Where single records are kept. Sorted and disjoint.
  std::vector<BackendTimeline> backends;
  std::vector<LaneScore> scores;           // For each lane, over the whole trace.
  std::vector<WrongCharge> longest_wrong;  // The longest first.
};

// From the earliest start of a wait to the last record.
TimeRange trace_span(const Trace& trace);

Timeline build_timeline(const Page& page, const TimelineBudget& budget);

}  // namespace waitlab::cli
