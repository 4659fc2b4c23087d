// The subject does not end its process. Only a host, or whoever isolates one, can see that.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property no_crash() { return {"no-crash", nullptr, /*applies_if_cut_short=*/true}; }

}  // namespace waitlab::sim
