// One stream of choices, turned into a workload for the bare ring and one schedule of it.
#pragma once

#include "sim/ring/ring_workload.h"
#include "sim/scenario/scenario.h"

namespace waitlab::sim {

Findings run_ring_trial(Choices choices);

// The same workload through a whole recorder, which a person can read and `waitlab run` can replay.
// Its steps are not the bare ring's, so it has no schedule: search it for one.
Scenario ring_trial_scenario(Choices choices);

}  // namespace waitlab::sim
