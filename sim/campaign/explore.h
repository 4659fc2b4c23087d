// Runs a range of seeds in worker processes. Results are folded in order of seed, so they do not
// depend on how many workers there are.
#pragma once

#include "sim/campaign/trial.h"

namespace waitlab::sim {

struct ExploreTally {
  uint64_t seed_count = 0;
  uint64_t schedule_count = 0;
  uint64_t exhausted_count = 0;
  uint64_t digest = 0;  // A sum over seeds, so that shards' digests add up to the whole's.
  std::array<uint64_t, kProbeNames.size()> probes{};  // How many seeds reached each.

  void add(const ExploreTally& other);
};

struct ExploreOptions {
  TrialOptions trial;
  uint64_t first_seed = 0;
  uint64_t last_seed = 0;
  uint32_t job_count = 1;
  uint32_t failures_max = 1;
  // Called several times a second, with the tally so far. Returns whether to go on.
  std::function<bool(const ExploreTally&)> on_progress;
  // Called as soon as every earlier seed has been run.
  std::function<void(uint64_t seed)> on_failure;
};

// The tally is of an unbroken range that begins at first_seed.
ExploreTally explore(const ExploreOptions& options);

}  // namespace waitlab::sim
