// Shrinks a failure, scenario and schedule both, while the same property goes on failing.
#pragma once

#include "sim/search/campaign.h"
#include "sim/search/trial.h"

namespace waitlab::sim {

// Its effort is counted in runs and not in time, so the result is the same on any machine. It
// returns what it has so far after an interrupt, or once the campaign's shrinking time is up.
Failure shrink_failure(Failure failure, Host& host, const Campaign& campaign);

// The lines of one scenario's schedule that can be said of a smaller one.
Schedule carry_over(const Scenario& from, const Scenario& to);

// A scenario file that says, in comments, what fails.
std::string print_failure(const Failure& failure);

}  // namespace waitlab::sim
