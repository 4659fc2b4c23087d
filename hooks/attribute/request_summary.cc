#include "hooks/attribute/request_summary.h"

#include <algorithm>

#include "hooks/attribute/largest_first.h"
#include "hooks/attribute/saturating.h"

namespace waitlab {

void RequestSummary::add(const Request& request) {
  const RequestBreakdown breakdown = break_down(request);
  waits_.resize(names_.size());
  latencies_ns_.push_back(request.latency_ns());
  if (request.aborted) ++explanation_.aborted_count;
  add_time(explanation_.all, request, breakdown);
  for (const WaitSum& sum : breakdown.waits) {
    waits_[sum.name].name = sum.name;
    waits_[sum.name].calls += sum.calls;
    waits_[sum.name].total_ns += sum.total_ns;
  }
  if (request.latency_ns() <= explanation_.over_ns) return;

  add_time(explanation_.slow, request, breakdown);
  for (const WaitSum& sum : breakdown.waits) {
    waits_[sum.name].slow_calls += sum.calls;
    waits_[sum.name].slow_ns += sum.total_ns;
  }
  if (breakdown.dominant) {
    ++waits_[*breakdown.dominant].dominant_count;
  } else if (is_at_least_half(breakdown.uncovered_ns, request.latency_ns())) {
    ++explanation_.mostly_uncovered_count;
  } else {
    ++explanation_.mixed_count;
  }
}

void RequestSummary::finish() {
  std::erase_if(waits_, [](const WaitProfile& wait) { return wait.calls == 0; });
  sort_largest_first(
      waits_, [](const WaitProfile& wait) { return std::pair(wait.slow_ns, wait.total_ns); });
  explanation_.waits = std::move(waits_);
  if (!latencies_ns_.empty()) explanation_.latency = summarise_latency();
}

void RequestSummary::add_time(RequestTime& time, const Request& request,
                              const RequestBreakdown& breakdown) const {
  ++time.request_count;
  add_saturating(time.latency_ns, request.latency_ns());
  add_saturating(time.uncovered_ns, breakdown.uncovered_ns);
  for (const WaitSum& sum : breakdown.waits) {
    (names_[sum.name].is_client_wait ? time.client_ns : time.server_ns) += sum.total_ns;
  }
}

LatencySummary RequestSummary::summarise_latency() {
  const size_t count = latencies_ns_.size();
  auto unsorted = latencies_ns_.begin();
  // Each call asks for more than the one before.
  const auto at_per_mille = [&](size_t per_mille) {
    const auto rank = static_cast<ptrdiff_t>((count * per_mille + 999) / 1000);
    const auto wanted = latencies_ns_.begin() + (rank - 1);
    std::nth_element(unsorted, wanted, latencies_ns_.end());
    unsorted = wanted;
    return *wanted;
  };
  return {.mean_ns = explanation_.all.latency_ns / static_cast<int64_t>(count),
          .p50_ns = at_per_mille(500),
          .p90_ns = at_per_mille(900),
          .p99_ns = at_per_mille(990),
          .p999_ns = at_per_mille(999),
          .max_ns = at_per_mille(1000)};
}

}  // namespace waitlab
