// Feeds a recorded stream through the built-in recorder's hooks and ring.
#pragma once

#include "hooks/trace/trace.h"

namespace waitlab::sim {

// What each backend's ring holds afterwards. Waits go through the timed pair, with the clock set to
// their start and end. Markers are written as they stand, since a trace does not keep the calls
// that caused them; for the same reason seq, scope and link are carried over from the input.
// So is the depth of a wait, which a file may hold and a record has no room for.
// REQUIRES: ring_records is a power of two.
Trace replay_trace(const Trace& trace, uint32_t ring_records);

}  // namespace waitlab::sim
