// A process that queues for a heavyweight lock wakes up to look for a deadlock, or for a signal,
// and then waits on. The server reports several waits, but a tracer may rightly call them one.
#pragma once

#include "sim/check/server_truth.h"

namespace waitlab::sim {

// One process's waits, with each unbroken series for the same kind of lock joined into one.
inline std::vector<ServerWait> with_lock_spells_joined(
    const std::vector<const ServerWait*>& waits) {
  std::vector<ServerWait> joined;
  for (const ServerWait* wait : waits) {
    if (!joined.empty() && joined.back().event == wait->event && wait->event.starts_with("Lock:")) {
      joined.back().ended_ns = wait->ended_ns;
    } else {
      joined.push_back(*wait);
    }
  }
  return joined;
}

}  // namespace waitlab::sim
