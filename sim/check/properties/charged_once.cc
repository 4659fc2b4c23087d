// Each rule charges each wait once. Since a charge carries its whole wait, time is conserved.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property charged_once() {
  return {
      "charged-once", [](const Evidence& evidence) {
        return evidence.each_trace(/*needs_exact_rule=*/false, [&](const JudgedTrace& trace) {
          evidence.probes.reach(Probe::kReferenceWrong, trace.reference.wrong_ns != 0);
          const char* rule = !trace.reference.has_each_wait_once               ? "reference"
                             : trace.exact && !trace.exact->has_each_wait_once ? "exact"
                                                                               : nullptr;
          if (rule == nullptr) return Verdict::held();
          return Verdict::violated(std::string("the ") + rule + " rule skips or repeats a wait");
        });
      }};
}

}  // namespace waitlab::sim
