// A rule that is someone else's program.
#pragma once

#include "sim/check/judge.h"

namespace waitlab::sim {

inline constexpr int kRuleSecondsDefault = 60;

// `command` is run by the shell, with trace CSV on its standard input, and must write attribution
// CSV; docs/attribution.md has the protocol. The rule throws InputError if the command fails, runs
// for over `seconds_max`, or does not charge every wait exactly once.
NamedRule outside_rule(const std::string& command, int seconds_max = kRuleSecondsDefault);

}  // namespace waitlab::sim
