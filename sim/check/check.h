// Every invariant, on one run. explore, the property suites and the fuzz targets all come here.
#pragma once

#include "sim/check/invariants.h"
#include "sim/server/simulate.h"

namespace waitlab::sim {

Findings check_run(const Scenario& scenario, const Run& run);

}  // namespace waitlab::sim
