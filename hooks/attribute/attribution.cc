#include "hooks/attribute/attribution.h"

#include "hooks/attribute/exact_scan.h"
#include "hooks/attribute/reference_scan.h"
#include "hooks/attribute/wait_charger.h"

namespace waitlab {
namespace {

Forecast forecast_for(TraceSource& trace, AttributionRule rule) {
  Forecast forecast;
  if (rule == AttributionRule::kExact) trace.scan(forecast);
  return forecast;
}

}  // namespace

std::string_view attribution_rule_name(AttributionRule rule) {
  return rule == AttributionRule::kExact ? "exact" : "reference";
}

std::unique_ptr<RuleScan> make_rule_scan(AttributionRule rule, const NameTable& names,
                                         const Forecast& forecast, RuleSink& sink) {
  if (rule == AttributionRule::kExact) return std::make_unique<ExactScan>(forecast, sink);
  return std::make_unique<ReferenceScan>(names, sink);
}

TraceSize run_rule(TraceSource& trace, AttributionRule rule, RuleSink& sink) {
  const Forecast forecast = forecast_for(trace, rule);
  const std::unique_ptr<RuleScan> scan = make_rule_scan(rule, trace.names(), forecast, sink);
  const TraceSize size = trace.scan(*scan);
  scan->finish();
  return size;
}

Attribution attribute_trace(const Trace& trace, AttributionRule rule) {
  TraceInMemory source(trace);
  const Forecast forecast = forecast_for(source, rule);
  Totals totals;
  WaitCharger charger(trace, totals);
  std::vector<Execution> executions =
      charger.run(*make_rule_scan(rule, trace.names, forecast, charger));
  return {rule, std::move(totals).finish(), std::move(executions)};
}

}  // namespace waitlab
