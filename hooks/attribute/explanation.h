// What made the slow requests of a trace slow, beside what all its requests wait for.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hooks/attribute/attribution.h"
#include "hooks/attribute/requests.h"

namespace waitlab {

// Where the time of some requests went.
struct RequestTime {
  uint64_t request_count = 0;
  int64_t latency_ns = 0;
  int64_t server_ns = 0;
  int64_t client_ns = 0;  // Waiting for the client inside a request, with any locks still held.
  // No wait covers it: CPU time, but also run-queue time and waits that are not timed.
  int64_t uncovered_ns = 0;
};

struct WaitProfile {
  NameId name = 0;
  uint64_t calls = 0;  // These two: in all requests.
  int64_t total_ns = 0;
  uint64_t slow_calls = 0;
  int64_t slow_ns = 0;
  uint64_t dominant_count = 0;  // Slow requests that spent at least half their time in this wait.
};

// Nearest-rank percentiles, so each is the latency of some request. All 0 without requests.
struct LatencySummary {
  int64_t mean_ns = 0;
  int64_t p50_ns = 0;
  int64_t p90_ns = 0;
  int64_t p99_ns = 0;
  int64_t p999_ns = 0;
  int64_t max_ns = 0;
};

struct Explanation {
  int64_t over_ns = 0;  // A request that took longer is slow.
  TraceSize size;
  RequestLog log;  // Its requests are sorted, the slowest first. An Explainer keeps only some.
  LatencySummary latency;
  uint64_t aborted_count = 0;
  RequestTime all;
  RequestTime slow;
  std::vector<WaitProfile> waits;  // By slow_ns, then by total_ns, the longest first.
  // Slow requests that no wait dominates: half or more is uncovered, or nothing reaches half.
  uint64_t mostly_uncovered_count = 0;
  uint64_t mixed_count = 0;
  RingLoss loss;
  AttributionRule rule = AttributionRule::kReference;  // The one behind `statements`.
  std::vector<StatementProfile> statements;
};

// The trace must outlive the result.
Explanation explain_trace(const Trace& trace, int64_t over_ns, const BackendFilter& counts = {});

struct RequestBreakdown {
  std::vector<WaitSum> waits;  // The longest first.
  int64_t uncovered_ns = 0;
  std::optional<NameId> dominant;
};

RequestBreakdown break_down(const Request& request);

inline bool is_at_least_half(int64_t part_ns, int64_t whole_ns) {
  return part_ns > 0 && part_ns >= whole_ns - part_ns;
}

}  // namespace waitlab
