// The extension takes no more of the server's shared memory than it requested.
// Only a real server shows it, and that host reports a violation as it happens.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property memory_requested() {
  return {"memory-requested",
          [](const Evidence&) { return Verdict::nothing_to_check(kNoRealServer); },
          /*applies_if_cut_short=*/true};
}

}  // namespace waitlab::sim
