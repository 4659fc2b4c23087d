// No access is to freed or foreign memory, and no reader overruns its buffer.
// The host reports a violation as it happens.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property memory_safe() {
  return {"memory-safe", [](const Evidence& evidence) {
            return evidence.accesses_were_watched
                       ? Verdict::held()
                       : Verdict::unchecked("only a run with a schedule is watched for it");
          }};
}

}  // namespace waitlab::sim
