// The lines under `schedule`.
#pragma once

#include "sim/scenario/line_reader.h"

namespace waitlab::sim {

// Those that such a line can begin with.
Words schedule_words();
Deviation read_deviation(const Words& words, const NameIndex& actors);

}  // namespace waitlab::sim
