// Sums requests, one at a time, into the figures of an Explanation.
#pragma once

#include <deque>

#include "hooks/attribute/explanation.h"

namespace waitlab {

class RequestSummary {
 public:
  // Both must outlive this object. The explanation has its over_ns already.
  RequestSummary(const NameTable& names, Explanation& explanation)
      : names_(names), explanation_(explanation) {}

  void add(const Request& request);
  void finish();

 private:
  void add_time(RequestTime& time, const Request& request, const RequestBreakdown& breakdown) const;
  LatencySummary summarise_latency();

  const NameTable& names_;
  Explanation& explanation_;
  std::vector<WaitProfile> waits_;    // By NameId.
  std::deque<int64_t> latencies_ns_;  // Exact percentiles need them all.
};

}  // namespace waitlab
