// One run of a workload, or of one of its variants.
//
// The whole run keeps no history, so nothing knows the truth about it. Its opening is therefore run
// a second time as a short scenario, for the invariants and the rules to be judged on.
#pragma once

#include "sim/check/invariants.h"
#include "sim/server/long_run.h"
#include "sim/server/simulate.h"

namespace waitlab::sim {

struct WorkloadRun {
  // Throws InputError if the run is over a limit.
  WorkloadRun(const Scenario& workload, const waitlab_subject& subject, uint64_t seed);
  // Its parts point into each other.
  WorkloadRun(const WorkloadRun&) = delete;
  WorkloadRun& operator=(const WorkloadRun&) = delete;

  // Of the copies of the first client, whose requests are the ones that are reported.
  [[nodiscard]] std::vector<int32_t> measured_pids() const;
  [[nodiscard]] uint64_t digest() const;

  const Scenario scenario;  // Unfolded.
  LongRun kept;
  Run whole;  // Of its history, only the lives are filled in.

  Scenario opening_scenario;
  Run opening;
  std::optional<Violation> violation;
};

}  // namespace waitlab::sim
