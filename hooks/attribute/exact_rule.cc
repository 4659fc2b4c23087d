#include "hooks/attribute/exact_rule.h"

#include "hooks/attribute/exact_scan.h"
#include "hooks/attribute/wait_charger.h"

namespace waitlab {

std::vector<Execution> attribute_by_exact_rule(const Trace& trace, ChargeSink& sink) {
  Forecast forecast;
  TraceInMemory(trace).scan(forecast);
  WaitCharger charger(trace, sink);
  ExactScan rule(forecast, charger);
  return charger.run(rule);
}

}  // namespace waitlab
