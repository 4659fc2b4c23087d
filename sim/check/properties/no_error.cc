// The subject raises no error outside its hooks. The host reports one as it happens.
#include "sim/check/evidence.h"

namespace waitlab::sim {

Property no_error() { return {"no-error", nullptr, /*applies_if_cut_short=*/true}; }

}  // namespace waitlab::sim
