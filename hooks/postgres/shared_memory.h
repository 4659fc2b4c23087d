// The extension's part of the server's shared memory, and the memory and locks that platform.h asks
// of its host.
#pragma once

#include "hooks/postgres/post.h"
#include "hooks/postgres/postgres_api.h"
#include "hooks/record/collector.h"

namespace waitlab::postgres {

class Recording;

struct SharedSettings {
  uint32_t ring_capacity;
  uint32_t max_tranches;
};

// Since when the lifetime totals count. `lock` protects the rest, and keeps a reset out of a scan.
struct TotalsEpoch {
  LWLock* lock;
  int64_t incarnation;  // A random number that is new whenever the shared memory is.
  int64_t reset_count;
  TimestampTz reset_began;
  TimestampTz reset_ended;
};

// Each of these is at one address in every process.
struct SharedParts {
  record::Collector* collector;
  Recording* recording;
  Post* posts;  // One for each slot.
  TotalsEpoch* totals_epoch;
};

inline constinit SharedParts shared{};

// Arranges for new parts whenever the postmaster creates shared memory, as after a crash.
void request_shared_memory(SharedSettings settings);

inline record::Collector& collector() { return *shared.collector; }

}  // namespace waitlab::postgres
