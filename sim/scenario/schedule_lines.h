// The lines under `schedule`. Like departures at evenly spaced steps share a line.
#pragma once

#include "sim/scenario/line_reader.h"

namespace waitlab::sim {

// Those that such a line can begin with.
Words schedule_words();
void read_schedule_line(Words words, const NameIndex& actors, Schedule& schedule);
std::string print_schedule_lines(const Scenario& scenario);

}  // namespace waitlab::sim
