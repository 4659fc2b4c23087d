// Looks for a failure in a child process, so that a crash or a hang is just another failure, and
// still comes with its schedule.
#pragma once

#include "sim/campaign/isolation.h"
#include "sim/campaign/trial.h"

namespace waitlab::sim {

// run_trial(), survived.
std::optional<Failure> reproduce_trial(Choices choices, TrialOptions options);

struct Reproduction {
  const waitlab_subject* subject = nullptr;
  std::optional<Invariant> invariant;  // Other violations are passed over.
  // After the scenario's own schedule, this many fresh ones are tried.
  uint64_t first_seed = 0;
  uint32_t seed_count = 0;
  int hang_ms = kHangMs;
};

std::optional<Failure> reproduce(const Scenario& scenario, const Reproduction& how);

}  // namespace waitlab::sim
