// What a page's timeline holds, which is not every record when the trace is large.
#pragma once

#include "report/recording.h"

namespace waitlab::report {

// The rows of a table of requests, blockers or wrong charges.
inline constexpr size_t kListedMax = 100;

struct TimeRange {
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
};

inline TimeRange range_of(const Row& row) {
  return {row.timestamp_ns - row.duration_ns(), row.timestamp_ns};
}

// From the earliest start of a wait to the last record or unfinished wait.
TimeRange trace_span(const Trace& trace);

// A pictured owner has no phase, so that a right answer has the truth's name, and so its colour.
std::string pictured_owner(const Recording& recording, Answer answer);

// Packed into lists of numbers, which backends.js unpacks.
nlohmann::ordered_json timeline_json(const Recording& recording, size_t record_budget);

}  // namespace waitlab::report
