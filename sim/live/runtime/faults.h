// What the search may do to a process, besides choosing when it runs.
#pragma once

#include "sim/engine/operation.h"
#include "sim/live/runtime/log.h"

namespace waitlab::sim::live {

// A signal, a lost client or a delay, at the step that is under way.
void offer_interruptions(const Operation& step);

// The extension is calling an allocator, which is a step. Returns true if that is to return null,
// and raises the server's error if it is to do that.
bool is_allocation_refused(const char* function, CodeOffset code, bool may_return_null,
                           bool may_raise);

// The server wants a new segment for this process.
bool is_shared_memory_exhausted();

}  // namespace waitlab::sim::live
