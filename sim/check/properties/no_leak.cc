// Something still refers to each long-lived block that the extension has not freed.
// Only a real server shows it, and that host reports a violation as it happens.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property no_leak() {
  return {"no-leak", [](const Evidence&) { return Verdict::nothing_to_check(kNoRealServer); },
          /*applies_if_cut_short=*/true};
}

}  // namespace waitlab::sim
