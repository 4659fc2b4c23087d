// One simulated run of whichever subject is linked in, under all the invariants.
#pragma once

#include "sim/scenario/generate.h"

namespace waitlab::fuzz {

void check_whole_run(sim::Choices choices, sim::Focus focus);

}  // namespace waitlab::fuzz
