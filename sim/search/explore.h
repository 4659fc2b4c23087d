// The search for schedules and faults that violate a property.
#pragma once

#include "sim/search/campaign.h"
#include "sim/search/trial.h"

namespace waitlab::sim {

struct ExploreTally {
  uint64_t seed_count = 0;
  uint64_t schedule_count = 0;
  uint64_t exhausted_count = 0;
  uint64_t over_limit_count = 0;
  uint64_t digest = 0;           // A sum over seeds, so that shards' digests add up to the whole's.
  std::vector<uint64_t> probes;  // How many seeds reached each.
  std::vector<VerdictCounts> verdicts;
};

// The campaign's cases are seeds. A failure that does not repeat has no actors. With no
// `on_failure`, failures are only counted.
ExploreTally explore(const Campaign& campaign, const TrialOptions& options,
                     const std::function<void(uint64_t seed, const Failure& failure)>& on_failure);

}  // namespace waitlab::sim
