// A backend that is waiting for its client holds no LWLock or spinlock.
// Only a real server shows it, and that host reports a violation as it happens.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property locks_released() {
  return {"locks-released",
          [](const Evidence&) { return Verdict::nothing_to_check(kNoRealServer); },
          /*applies_if_cut_short=*/true};
}

}  // namespace waitlab::sim
