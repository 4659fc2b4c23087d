// Plain accesses, allocation and freeing are ordered with what they conflict with.
// The host reports a violation as it happens.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property no_race() {
  return {"no-race", [](const Evidence& evidence) {
            return evidence.accesses_were_watched
                       ? Verdict::held()
                       : Verdict::unchecked("only a run with a schedule is watched for it");
          }};
}

}  // namespace waitlab::sim
