// The choice between the rules, and either one's answer for a trace that is in memory.
#pragma once

#include <memory>
#include <string_view>

#include "hooks/attribute/forecast.h"
#include "hooks/attribute/rule_scan.h"
#include "hooks/attribute/statement_profiler.h"
#include "hooks/attribute/totals.h"

namespace waitlab {

enum class AttributionRule : uint8_t { kReference, kExact };

std::string_view attribution_rule_name(AttributionRule rule);

// The exact rule if the trace has what that needs.
template <typename AnyTrace>
AttributionRule best_rule_for(const AnyTrace& trace) {
  return trace.has_scopes() ? AttributionRule::kExact : AttributionRule::kReference;
}

// Only the exact rule uses the forecast. All three must outlive the result.
std::unique_ptr<RuleScan> make_rule_scan(AttributionRule rule, const NameTable& names,
                                         const Forecast& forecast, RuleSink& sink);

// Gives the sink the rule's whole answer.
TraceSize run_rule(TraceSource& trace, AttributionRule rule, RuleSink& sink);

struct Attribution {
  AttributionRule rule = AttributionRule::kReference;
  TotalRows totals;
  std::vector<Execution> executions;  // In order of pid and seq.
};

Attribution attribute_trace(const Trace& trace, AttributionRule rule);

}  // namespace waitlab
