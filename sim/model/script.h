// Runs a scenario's `process`: operations on the recorder, with no SQL behind them.
#pragma once

#include "sim/model/cluster.h"

namespace waitlab::sim {

void run_script(Cluster& cluster, uint32_t slot);

}  // namespace waitlab::sim
