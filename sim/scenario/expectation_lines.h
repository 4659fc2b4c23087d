// The lines that begin with `expect`.
#pragma once

#include "sim/scenario/line_reader.h"

namespace waitlab::sim {

// Adds one to `all`, or continues the last.
void read_expectation(const Words& words, const NameIndex& actors, std::vector<Expectation>& all);

}  // namespace waitlab::sim
