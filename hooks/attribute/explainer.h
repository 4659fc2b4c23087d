// Explains a trace that comes a row at a time. It keeps the slowest requests, the latency of every
// request, and what each backend is in the middle of.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "hooks/attribute/by_backend.h"
#include "hooks/attribute/request_scan.h"
#include "hooks/attribute/request_summary.h"

namespace waitlab {

struct ExplainOptions {
  int64_t over_ns = 0;
  std::optional<AttributionRule> rule;  // Without one, the explanation has no statements.
  size_t slowest_count = 0;             // How many requests its log holds.
  size_t steps_max = SIZE_MAX;          // Of each of those, at least so many waits have their rows.
  BackendFilter counts;
};

// Backends may be interleaved.
class Explainer final : public RowSink {
 public:
  // `names` may grow meanwhile, and must outlive this object.
  Explainer(const NameTable& names, ExplainOptions options);
  Explainer(const Explainer&) = delete;
  Explainer& operator=(const Explainer&) = delete;

  // Rows that come in order of time need none. If they come in long stretches of one backend, give
  // this each round of them before take() gets it. See ExactScan.
  Forecast& forecast() { return forecast_; }

  void take(int32_t pid, const Row& row) override;
  void end_backend(int32_t pid) override;
  // Ends all backends.
  Explanation finish() &&;

 private:
  struct Backend {
    void finish();

    std::optional<int64_t> previous_seq;
    std::optional<RequestScan> requests;  // Absent if they do not count.
  };

  void keep_if_slowest(const Request& request);

  const NameTable& names_;
  const ExplainOptions options_;
  Explanation explanation_;  // Until the end, its requests are a heap with the fastest on top.
  RequestSummary summary_;
  const RequestScan::Taker taker_;
  ByBackend<Backend> backends_;
  Forecast forecast_;
  StatementProfiler profiler_;
  std::unique_ptr<RuleScan> rule_;
};

// Under the best rule for the trace, whatever `options` say.
Explanation explain_source(TraceSource& trace, ExplainOptions options);

}  // namespace waitlab
