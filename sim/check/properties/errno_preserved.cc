// A start or an end of a wait leaves errno as it was.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property errno_preserved() {
  const auto check = [](const Call& call) { return call.changed_errno ? "changed errno" : ""; };
  return {"errno-preserved",
          [=](const Evidence& evidence) { return evidence.each_timed_call(check); },
          /*applies_if_cut_short=*/true};
}

}  // namespace waitlab::sim
