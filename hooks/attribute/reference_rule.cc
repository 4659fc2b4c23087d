#include "hooks/attribute/reference_rule.h"

#include "hooks/attribute/reference_scan.h"
#include "hooks/attribute/wait_charger.h"

namespace waitlab {

void attribute_by_reference_rule(const Trace& trace, ChargeSink& sink) {
  WaitCharger charger(trace, sink);
  ReferenceScan rule(trace.names, charger);
  charger.run(rule);
}

}  // namespace waitlab
