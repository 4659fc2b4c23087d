// A rule that is someone else's program.
#pragma once

#include "sim/check/judge.h"

namespace waitlab::sim {

// `command` is run by the shell, with trace CSV on its standard input, and must write attribution
// CSV. Its rows are totals, so each wait is given a wait_event of its own to learn where it went.
// The rule throws InputError if the command fails, or does not charge every wait exactly once.
NamedRule outside_rule(const std::string& command);

}  // namespace waitlab::sim
