// No hook is entered while it runs.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property no_reentry() {
  const auto check = [](const Call& call) {
    return call.reentered_hook ? "entered a hook that was running" : "";
  };
  return {"no-reentry", [=](const Evidence& evidence) { return evidence.each_timed_call(check); },
          /*applies_if_cut_short=*/true};
}

}  // namespace waitlab::sim
