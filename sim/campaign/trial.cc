#include "sim/campaign/trial.h"

#include "sim/check/check.h"

namespace waitlab::sim {
namespace {

// PCT needs to know roughly how long a run is; a factor of two either way costs little.
uint32_t expected_step_count(const Scenario& scenario) {
  uint64_t count = 0;
  for (const Actor& actor : scenario.actors) {
    count += 10;
    for (const Step& step : actor.steps)
      count += uint64_t{actor.is_client ? 60U : 22U} * step.times;
  }
  return static_cast<uint32_t>(std::min<uint64_t>(count, 50'000));
}

// Returns the schedule that the strategy made.
Schedule run_schedule(const Scenario& scenario, Strategy& strategy, const TrialOptions& options,
                      Trial& trial) {
  Run run = options.run(scenario, {.subject = options.subject, .strategy = &strategy});
  Findings findings = check_run(scenario, run);
  ++trial.schedule_count;
  trial.digest = scramble(trial.digest + run.digest());
  trial.probes |= findings.probes;
  if (findings.violation) {
    trial.failure = {std::move(*findings.violation), scenario};
    trial.failure->scenario.schedule = run.schedule;
  }
  return std::move(run.schedule);
}

// A race that is rarely reached shows a weak order only under the right stale loads, which are rare
// too. So once a run has reached one, it is repeated with others.
void revisit_rare_race(const Scenario& scenario, const Schedule& schedule, Choices& choices,
                       const TrialOptions& options, Trial& trial) {
  constexpr uint64_t kRevisitCount = 32;
  constexpr ProbeSet kRareRaces = probe_bit(Probe::kResetRacedSuccessor) |
                                  probe_bit(Probe::kReaderLapped) |
                                  probe_bit(Probe::kCursorOutlivedRing);
  if ((trial.probes & kRareRaces) == 0 || scenario.settings.weak_memory == 0) return;
  while (!trial.failure &&
         trial.schedule_count < std::min(options.schedules_max, 1 + kRevisitCount)) {
    RestaleStrategy strategy(choices, schedule);
    run_schedule(scenario, strategy, options, trial);
  }
}

void run_exhaustively(const Scenario& scenario, ExhaustiveStrategy::Bounds bounds,
                      uint64_t schedules_max, const TrialOptions& options, Trial& trial) {
  ExhaustiveStrategy strategy(bounds);
  while (!trial.exhausted && !trial.failure && trial.schedule_count < schedules_max) {
    run_schedule(scenario, strategy, options, trial);
    trial.exhausted = !strategy.advance();
  }
}

void search_schedules(const Scenario& scenario, Choices schedule, const TrialOptions& options,
                      Trial& trial) {
  Search search = options.search;
  if (search == Search::kMixed) {
    search = schedule.chance(1, 2) ? Search::kPct : Search::kRandom;
    // Rarely, since it costs hundreds of runs: every single preemption, in turn.
    if (schedule.chance(1, 1024)) {
      run_exhaustively(scenario, {.preemptions = 1, .stale_loads = 0, .faults = 0},
                       std::min<uint64_t>(options.schedules_max, 256), options, trial);
      return;
    }
  }
  if (search == Search::kExhaustive) {
    run_exhaustively(scenario, options.bounds, options.schedules_max, options, trial);
    return;
  }
  Schedule first;
  if (search == Search::kPct) {
    PctStrategy strategy(schedule, expected_step_count(scenario));
    first = run_schedule(scenario, strategy, options, trial);
  } else {
    RandomStrategy strategy(schedule);
    first = run_schedule(scenario, strategy, options, trial);
  }
  if (options.scenario == nullptr && options.search == Search::kMixed)
    revisit_rare_race(scenario, first, schedule, options, trial);
}

}  // namespace

Trial run_trial(Choices choices, const TrialOptions& options) {
  const Choices schedule = choices.split();
  Trial trial;
  if (options.scenario != nullptr) {
    search_schedules(*options.scenario, schedule, options, trial);
    return trial;
  }
  try {
    search_schedules(generate_scenario(choices, options.focus), schedule, options, trial);
  } catch (const RunTooLong&) {
    // It shows nothing about the subject.
  }
  return trial;
}

TrialOptions fuzzing_options(const waitlab_subject& subject, Focus focus) {
  return {.subject = &subject, .focus = focus, .schedules_max = 1};
}

}  // namespace waitlab::sim
