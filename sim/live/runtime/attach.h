// The runtime is a library that the driver preloads into an unmodified PostgreSQL. It replaces the
// C library's processes, signals, clocks, sockets and shared memory, so that one process runs at a
// time and everything that could differ between two runs is the scheduler's choice.
//
// docs/live.md says how the parts fit together.
#pragma once

namespace waitlab::sim::live {

// Every function that the runtime replaces begins with this, unless it touches nothing shared.
void enter_runtime();

}  // namespace waitlab::sim::live
