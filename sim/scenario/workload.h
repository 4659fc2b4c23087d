// The parts of the language that only a workload has. docs/workloads.md describes them.
#pragma once

#include "sim/scenario/grammar.h"

namespace waitlab::sim {

// Each takes a whole line, and replaces what an earlier one said.
void read_sample_by(const Words& words, Scenario& scenario);
void read_untimed(const Words& words, Scenario& scenario);
std::string print_sample_by(const Scenario& scenario);
std::string print_untimed(const Scenario& scenario);

// Why this client has too many runs or repeats, or null.
const char* workload_objection(const Actor& client);

// The workload as the server takes it: one actor for each copy, each `run` spelt out as messages,
// and no variants.
Scenario unfold(const Scenario& workload);

}  // namespace waitlab::sim
