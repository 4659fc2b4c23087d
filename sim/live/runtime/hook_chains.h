// Whether the extension calls the hooks that were installed before its own. The runtime installs a
// sentinel before the extension is loaded, and afterwards a hook that sees whether that is reached.
#pragma once

#include "sim/live/runtime/log.h"

namespace waitlab::sim::live {

void open_hook_chains();
// The postmaster has set up shared memory, and is about to fork.
void close_hook_chains();

// The extension calls standard_ExecutorRun, or the like.
void note_standard_call(std::string_view function, CodeOffset code);

}  // namespace waitlab::sim::live
