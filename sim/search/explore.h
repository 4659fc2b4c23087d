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
  std::vector<uint64_t> seeds_by_failure;  // How many failed as each reported one did.
  bool has_abandoned_run = false;
};

// The campaign's cases are seeds. Only the first failure of each cause is reported, and counts
// towards the campaign's limit. A failure that does not repeat has no actors. With no `on_failure`,
// failures are only counted.
ExploreTally explore(const Campaign& campaign, const TrialOptions& options,
                     const std::function<void(uint64_t seed, const Failure& failure)>& on_failure);

}  // namespace waitlab::sim
