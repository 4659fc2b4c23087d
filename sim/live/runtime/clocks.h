// Every clock of the server shows the scheduler's time, and every sleep passes in it.
#pragma once

#include <cstdint>

namespace waitlab::sim::live {

// What the processor's time-stamp counter shows.
uint64_t read_time_stamp_counter();

// Returns false if a signal's handler cut it short.
bool sleep_until(int64_t deadline_ns);

}  // namespace waitlab::sim::live
