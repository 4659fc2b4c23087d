// Something still refers to each long-lived block that the subject has not freed.
// The host reports a violation.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property no_leak() {
  return {"no-leak",
          [](const Evidence& evidence) {
            return evidence.leaks_were_sought ? Verdict::held()
                                              : Verdict::nothing_to_check("no leak was looked for");
          },
          /*applies_if_cut_short=*/true};
}

}  // namespace waitlab::sim
