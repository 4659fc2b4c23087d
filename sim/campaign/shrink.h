// Shrinks a failure, scenario and schedule both, while the same invariant goes on failing.
#pragma once

#include "sim/campaign/trial.h"

namespace waitlab::sim {

// Its effort is counted in runs and not in time, so the result is the same on any machine. It
// returns what it has so far once `should_stop` says so.
Failure shrink_failure(Failure failure, const waitlab_subject& subject,
                       const std::function<bool()>& should_stop);

// A scenario file that says, in comments, what fails.
std::string print_failure(const Failure& failure);

}  // namespace waitlab::sim
