#include "hooks/attribute/explanation.h"

#include <algorithm>

#include "hooks/attribute/largest_first.h"
#include "hooks/attribute/saturating.h"

namespace waitlab {
namespace {

bool is_at_least_half(int64_t part_ns, int64_t whole_ns) {
  return part_ns > 0 && part_ns >= whole_ns - part_ns;
}

LatencySummary summarise_latency(const std::vector<Request>& slowest_first, int64_t sum_ns) {
  const size_t count = slowest_first.size();
  if (count == 0) return {};
  const auto at_per_mille = [&](size_t per_mille) {
    const size_t rank = (count * per_mille + 999) / 1000;
    return slowest_first[count - rank].latency_ns();
  };
  return {.mean_ns = sum_ns / static_cast<int64_t>(count),
          .p50_ns = at_per_mille(500),
          .p90_ns = at_per_mille(900),
          .p99_ns = at_per_mille(990),
          .p999_ns = at_per_mille(999),
          .max_ns = at_per_mille(1000)};
}

void add_request_time(RequestTime& time, const Request& request, const RequestBreakdown& breakdown,
                      const NameTable& names) {
  ++time.request_count;
  add_saturating(time.latency_ns, request.latency_ns());
  add_saturating(time.uncovered_ns, breakdown.uncovered_ns);
  for (const WaitSum& sum : breakdown.waits) {
    (names[sum.name].is_client_wait ? time.client_ns : time.server_ns) += sum.total_ns;
  }
}

// explanation.waits is still indexed by NameId.
void add_request(Explanation& explanation, const Request& request, const NameTable& names) {
  const RequestBreakdown breakdown = break_down(request);
  if (request.aborted) ++explanation.aborted_count;
  add_request_time(explanation.all, request, breakdown, names);
  for (const WaitSum& sum : breakdown.waits) {
    explanation.waits[sum.name].calls += sum.calls;
    explanation.waits[sum.name].total_ns += sum.total_ns;
  }
  if (request.latency_ns() <= explanation.over_ns) return;

  add_request_time(explanation.slow, request, breakdown, names);
  for (const WaitSum& sum : breakdown.waits) {
    explanation.waits[sum.name].slow_calls += sum.calls;
    explanation.waits[sum.name].slow_ns += sum.total_ns;
  }
  if (breakdown.dominant) {
    ++explanation.waits[*breakdown.dominant].dominant_count;
  } else if (is_at_least_half(breakdown.uncovered_ns, request.latency_ns())) {
    ++explanation.mostly_uncovered_count;
  } else {
    ++explanation.mixed_count;
  }
}

}  // namespace

RequestBreakdown break_down(const Request& request) {
  std::vector<WaitSum> singles;
  int64_t covered_ns = 0;
  for (const Row& row : request.rows) {
    if (row.is_wait()) singles.push_back({.name = row.name, .calls = 1, .total_ns = row.value});
    covered_ns += row.duration_ns();
  }
  std::sort(singles.begin(), singles.end(),
            [](const WaitSum& a, const WaitSum& b) { return a.name < b.name; });

  RequestBreakdown breakdown{.uncovered_ns =
                                 std::max<int64_t>(0, request.latency_ns() - covered_ns)};
  std::vector<WaitSum>& waits = breakdown.waits;
  for (const WaitSum& single : singles) {
    if (waits.empty() || waits.back().name != single.name) waits.push_back({.name = single.name});
    ++waits.back().calls;
    waits.back().total_ns += single.total_ns;
  }
  sort_largest_first(waits, &WaitSum::total_ns);
  if (!waits.empty() && is_at_least_half(waits.front().total_ns, request.latency_ns())) {
    breakdown.dominant = waits.front().name;
  }
  return breakdown;
}

Explanation explain_trace(const Trace& trace, int64_t over_ns) {
  Explanation explanation = explain_requests(trace, over_ns, {});
  explain_statements(trace, explanation);
  return explanation;
}

void explain_statements(const Trace& trace, Explanation& explanation) {
  explanation.rule = best_rule_for(trace);
  explanation.statements = profile_statements(attribute_trace(trace, explanation.rule));
}

Explanation explain_requests(const Trace& trace, int64_t over_ns, std::span<const int32_t> pids) {
  Explanation explanation{.over_ns = over_ns};
  explanation.loss = measure_ring_loss(trace);
  explanation.log = rebuild_requests(trace, pids);

  std::vector<WaitProfile>& waits = explanation.waits;
  for (NameId name = 0; name < trace.names.size(); ++name) waits.push_back({.name = name});
  std::vector<Request>& requests = explanation.log.requests;
  for (const Request& request : requests) add_request(explanation, request, trace.names);
  std::erase_if(waits, [](const WaitProfile& wait) { return wait.calls == 0; });
  sort_largest_first(
      waits, [](const WaitProfile& wait) { return std::pair(wait.slow_ns, wait.total_ns); });

  sort_largest_first(requests, &Request::latency_ns);
  explanation.latency = summarise_latency(requests, explanation.all.latency_ns);
  return explanation;
}

}  // namespace waitlab
