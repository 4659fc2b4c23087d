// The collector's home in a server, and the memory and locks that platform.h asks of its host.
#pragma once

#include "hooks/record/collector.h"

namespace waitlab::postgres {

struct SharedSettings {
  uint32_t ring_capacity;
  uint32_t max_tranches;
};

// Arranges for a new collector whenever the postmaster creates shared memory, as after a crash.
void request_shared_memory(SharedSettings settings);

record::Collector& collector();
// A random number that is new with each collector.
int64_t incarnation();

}  // namespace waitlab::postgres
