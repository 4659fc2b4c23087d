// Each chained hook is called once, an earlier one outside the timing.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property hooks_chained() {
  const auto check = [](const Call& call) {
    return call.broke_chain || (call.clock_is_late && call.read_clock)
               ? "did not call a chained hook once, and in its turn"
               : "";
  };
  return {"hooks-chained",
          [=](const Evidence& evidence) { return evidence.each_timed_call(check); },
          /*applies_if_cut_short=*/true};
}

}  // namespace waitlab::sim
