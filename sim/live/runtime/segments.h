// The server's shared memory, all of which is carved from the arena. A segment has one address in
// every process, no address is used twice in a run, and the system holds nothing that could be left
// behind.
#pragma once

#include "sim/live/runtime/processes.h"

namespace waitlab::sim::live {

// Returns an errno, or 0.
int resize_segment(uint64_t segment, size_t size);
void inherit_segments(const Process& child);

// Reports an access to a segment that this process has not mapped, or to a gap between two.
void check_segment_access(uintptr_t address, size_t size, bool is_write, CodeOffset code);

}  // namespace waitlab::sim::live
