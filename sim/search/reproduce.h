// Looks for a failure out of harm's way, so that a crash or a hang is just another failure, and
// still comes with its schedule.
#pragma once

#include "sim/search/trial.h"
#include "sim/search/worker.h"

namespace waitlab::sim {

// A host that survives its subject has limits of its own.
inline Patience patience_for(const Host& host) {
  return host.survives_subject() ? Patience{absl::Minutes(5), absl::Minutes(5)} : Patience{};
}

// `search` makes its runs of `scenario` with the options that it is given, and ends at a failure.
std::optional<Failure> reproduce_search(const Scenario& scenario, TrialOptions options,
                                        Patience patience,
                                        const std::function<Trial(const TrialOptions&)>& search);

// run_trial(), survived.
std::optional<Failure> reproduce_trial(Choices choices, const TrialOptions& options);

// The given scenario's own schedule, and then this many fresh ones.
struct Retries {
  uint64_t first_seed = 0;
  uint32_t count = 0;
  Patience patience;
};
std::optional<Failure> reproduce(const TrialOptions& options, Retries retries);

}  // namespace waitlab::sim
