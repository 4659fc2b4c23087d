// One stream of choices, turned into a scenario and its schedules, run and checked. explore, the
// fuzz targets and the property suites all do this, and differ only in where choices come from.
#pragma once

#include <functional>

#include "sim/check/invariants.h"
#include "sim/engine/strategies.h"
#include "sim/scenario/generate.h"
#include "sim/server/simulate.h"

namespace waitlab::sim {

enum class Search : uint8_t { kMixed, kRandom, kPct, kExhaustive };

struct TrialOptions {
  const waitlab_subject* subject = nullptr;
  const Scenario* scenario = nullptr;  // Null generates one.
  Focus focus = Focus::kEverything;
  Search search = Search::kMixed;
  // For Search::kExhaustive.
  ExhaustiveStrategy::Bounds bounds = {.preemptions = 2, .stale_loads = 2, .faults = 1};
  uint64_t schedules_max = UINT64_MAX;
  // Wraps each run, for a caller that must know a schedule even if the run never returns.
  std::function<Run(const Scenario&, RunOptions)> run = simulate;
};

struct Failure {
  Violation violation;
  Scenario scenario;  // With the schedule that fails.
};

struct Trial {
  uint64_t schedule_count = 0;
  uint64_t digest = 0;
  ProbeSet probes = 0;
  bool exhausted = false;  // No schedule within the bounds is left.
  std::optional<Failure> failure;
};

Trial run_trial(Choices choices, const TrialOptions& options);

// For a fuzzer: one schedule for each input, so that no input is slow.
TrialOptions fuzzing_options(const waitlab_subject& subject, Focus focus);

}  // namespace waitlab::sim
