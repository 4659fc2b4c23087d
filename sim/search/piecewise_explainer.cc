#include "sim/search/piecewise_explainer.h"

#include <algorithm>

namespace waitlab::sim {

void PiecewiseExplainer::add(const Trace& piece) {
  bool has_failure = false;
  for (const BackendTrace& backend : piece.backends) {
    if (backend.rows.empty()) continue;
    std::span<const Row> rows = backend.rows;
    // A piece begins with the row that ended the last one. A new ring counts from the start again.
    const auto [last, is_first] = last_rows_.try_emplace(backend.pid);
    if (!is_first && last->second == rows.front()) {
      rows = rows.subspan(1);
    } else if (!is_first && last->second.seq >= rows.front().seq) {
      explainer_.end_backend(backend.pid);
    }
    last->second = backend.rows.back();
    for (const Row& row : rows) {
      explainer_.take(backend.pid, row);
      has_failure |= row.kind == RecordKind::kTxnAbort || row.kind == RecordKind::kErrorResponse;
    }
  }
  if (!has_failure) return;
  TraceInMemory source(piece);
  run_rule(source, best_rule_for(piece), profiler_);
}

Explanation PiecewiseExplainer::finish() && {
  Explanation explanation = std::move(explainer_).finish();
  explanation.statements = std::move(profiler_).finish();
  std::erase_if(explanation.statements, [](const StatementProfile& it) { return !it.failed; });
  return explanation;
}

}  // namespace waitlab::sim
