#include "hooks/attribute/explanation.h"

#include <algorithm>

#include "hooks/attribute/largest_first.h"
#include "hooks/attribute/request_summary.h"

namespace waitlab {

RequestBreakdown break_down(const Request& request) {
  std::vector<WaitSum> singles;
  int64_t covered_ns = 0;
  for (const Row& row : request.rows) {
    if (row.is_wait()) singles.push_back({.name = row.name, .calls = 1, .total_ns = row.value});
    covered_ns += row.duration_ns();
  }
  for (const Tally& tally : request.dropped_waits) {
    singles.push_back({tally.name, tally.calls, tally.total_ns});
    covered_ns += tally.total_ns;
  }
  std::sort(singles.begin(), singles.end(),
            [](const WaitSum& a, const WaitSum& b) { return a.name < b.name; });

  RequestBreakdown breakdown{.uncovered_ns =
                                 std::max<int64_t>(0, request.latency_ns() - covered_ns)};
  std::vector<WaitSum>& waits = breakdown.waits;
  for (const WaitSum& single : singles) {
    if (waits.empty() || waits.back().name != single.name) waits.push_back({.name = single.name});
    waits.back().calls += single.calls;
    waits.back().total_ns += single.total_ns;
  }
  sort_largest_first(waits, &WaitSum::total_ns);
  if (!waits.empty() && is_at_least_half(waits.front().total_ns, request.latency_ns())) {
    breakdown.dominant = waits.front().name;
  }
  return breakdown;
}

Explanation explain_trace(const Trace& trace, int64_t over_ns, const BackendFilter& counts) {
  Explanation explanation{.over_ns = over_ns, .size = size_of(trace)};
  explanation.loss = measure_ring_loss(trace);
  explanation.log = rebuild_requests(trace, counts);

  RequestSummary summary(trace.names, explanation);
  for (const Request& request : explanation.log.requests) summary.add(request);
  summary.finish();
  sort_largest_first(explanation.log.requests, &Request::latency_ns);

  explanation.rule = best_rule_for(trace);
  TraceInMemory source(trace);
  StatementProfiler profiler;
  run_rule(source, explanation.rule, profiler);
  explanation.statements = std::move(profiler).finish();
  return explanation;
}

}  // namespace waitlab
