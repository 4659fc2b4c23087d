// One stream of choices, turned into a scenario and its schedules, run and checked. explore, the
// fuzz targets and the property suites all do this, and differ only in where choices come from.
#pragma once

#include "sim/check/checker.h"

namespace waitlab::sim {

enum class Search : uint8_t { kMixed, kRandom, kPct, kExhaustive, kGuided };

struct TrialOptions {
  Host* host = nullptr;
  const Scenario* scenario = nullptr;  // Null generates one.
  Focus focus = Focus::kEverything;
  Search search = Search::kMixed;
  Plan::Bounds bounds = {.preemptions = 2, .stale_loads = 2, .faults = 1};  // For kExhaustive.
  // A fuzzer sets this to 1, so that no input is slow.
  uint64_t schedules_max = UINT64_MAX;
  bool draws_seed = false;  // For the given scenario's ranges, in place of its own.
  const Weakening* weakening = nullptr;
  // Which violations make a failure. Null for all.
  std::function<bool(const std::string& property)> counts;
  // For a caller that must know a run's seed and schedule even if the run never returns.
  std::function<void(uint32_t seed)> on_run;
  std::function<void(const Deviation&)> on_deviation;
};

struct Failure {
  Violation violation;
  Scenario scenario;  // With the seed and the schedule that fail.
};

// How many runs gave each verdict on one property.
struct VerdictCounts {
  void operator+=(const VerdictCounts& other) {
    *this = {held + other.held, violated + other.violated, unchecked + other.unchecked,
             undecided + other.undecided};
  }

  uint64_t held = 0;
  uint64_t violated = 0;
  uint64_t unchecked = 0;
  uint64_t undecided = 0;  // Those of the unchecked that did have something to check.
};

struct Trial {
  uint64_t schedule_count = 0;
  uint64_t digest = 0;
  ProbeSet probes = 0;
  std::vector<VerdictCounts> verdicts{properties().size()};
  bool exhausted = false;          // No schedule within the bounds is left.
  bool is_over_limit = false;      // A generated scenario was, and so shows nothing.
  std::vector<uint32_t> features;  // Of every run, in a guided search.
  std::optional<Failure> failure;
};

// Roughly, in the model.
uint64_t expected_step_count(const Scenario& scenario);

// Why its schedules cannot be searched or shrunk, or "" if they can.
std::string obstacle_to_search(const Scenario& scenario);

// One run. Its seed, and its plan or strategy, are in `how`.
Run play_for_trial(const Scenario& scenario, PlayOptions how, const TrialOptions& options);
// Holds it to every property, and adds what that shows to the trial.
void check_for_trial(const Scenario& scenario, uint32_t seed, const Run& run,
                     const TrialOptions& options, Trial& trial);

Trial run_trial(Choices choices, const TrialOptions& options);
// The schedule of one run, as the default search would choose it. Nothing is checked.
Schedule draw_schedule(const Scenario& scenario, Host& host, Choices choices);

// The one run of the scenario's own schedule.
Trial replay_trial(const TrialOptions& options);

// An exchange, checked with its whole trace and then with a piece of that taken out.
Findings check_with_cut(const Checker& whole, Findings findings, uint64_t cut_seed);
// The same, for one that is drawn from choices. Nothing is checked if it is over a limit.
struct AttributionCase {
  explicit AttributionCase(Choices choices);
  [[nodiscard]] Findings check(Host& host) const;

  uint64_t cut_seed;
  Scenario exchange;
};

}  // namespace waitlab::sim
