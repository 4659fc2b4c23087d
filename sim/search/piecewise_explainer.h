// Explains a long run's trace from the pieces in which it is judged, and keeps none of its rows.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "hooks/attribute/explainer.h"

namespace waitlab::sim {

class PiecewiseExplainer {
 public:
  // `names` must by then have those of each piece that is added.
  PiecewiseExplainer(const NameTable& names, ExplainOptions options)
      : explainer_(names, std::move(options)) {}

  void add(const Trace& piece);
  // It lists no requests, and only the statements that failed.
  Explanation finish() &&;

 private:
  Explainer explainer_;
  StatementProfiler profiler_;
  absl::flat_hash_map<int32_t, Row> last_rows_;  // By pid.
};

}  // namespace waitlab::sim
