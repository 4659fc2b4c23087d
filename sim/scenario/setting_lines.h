// The lines that set something for the whole scenario.
#pragma once

#include "sim/scenario/grammar.h"

namespace waitlab::sim {

// Returns false if it is no such line. `is_at_start` says whether it may make this a workload.
bool read_setting(const Words& words, Scenario& scenario, bool is_at_start);

}  // namespace waitlab::sim
