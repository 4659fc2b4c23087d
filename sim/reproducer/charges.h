// Which totals of the server's function will hold a wait that is not theirs.
#pragma once

#include "sim/check/judge.h"

namespace waitlab::sim {

// The elements of a Perl list. REQUIRES: the trace is of a scenario with_real_events().
std::string predicted_charges(const JudgedTrace& trace);

}  // namespace waitlab::sim
