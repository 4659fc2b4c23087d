// Shrinks a failure, scenario and schedule both, while the same property goes on failing.
#pragma once

#include "sim/search/campaign.h"
#include "sim/search/trial.h"

namespace waitlab::sim {

// Its effort is counted in runs and not in time, so the result is the same on any machine. It
// returns what it has so far after an interrupt.
Failure shrink_failure(Failure failure, Host& host, const Campaign& campaign);

// A scenario file that says, in comments, what fails.
std::string print_failure(const Failure& failure);

}  // namespace waitlab::sim
