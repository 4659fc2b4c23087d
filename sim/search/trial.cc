#include "sim/search/trial.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_format.h>

#include "sim/scenario/generate.h"
#include "sim/scenario/grammar.h"
#include "sim/search/worker.h"

namespace waitlab::sim {
namespace {

Plan sampling_plan(const Scenario& scenario, Search search) {
  Plan plan = {.strategy = search == Search::kPct ? Plan::Strategy::kPct : Plan::Strategy::kRandom,
               .expected_step_count = static_cast<uint32_t>(
                   std::min<uint64_t>(expected_step_count(scenario), 50'000))};
  std::ranges::transform(kFaults, plan.fault_gaps.begin(), &FaultKind::gaps);
  return plan;
}

// The runs of one scenario.
class Searcher {
 public:
  Searcher(const Scenario& scenario, const TrialOptions& options, Trial& trial)
      : plan(sampling_plan(scenario, options.search)),
        seed(scenario.settings.seed),
        scenario_(scenario),
        options_(options),
        trial_(trial) {}

  void search() {
    Search search = options_.search;
    if (search == Search::kGuided)
      search = plan.choices.chance(1, 2) ? Search::kPct : Search::kRandom;
    if (search == Search::kMixed) {
      search = plan.choices.chance(1, 2) ? Search::kPct : Search::kRandom;
      // Rarely, since it costs hundreds of runs: every single preemption, in turn.
      if (plan.choices.chance(1, 1024))
        return exhaust({.preemptions = 1, .stale_loads = 0, .faults = 0}, 256);
    }
    if (search == Search::kExhaustive) return exhaust(options_.bounds, UINT64_MAX);
    plan.strategy = search == Search::kPct ? Plan::Strategy::kPct : Plan::Strategy::kRandom;
    plan.schedule = run();
    if (options_.search != Search::kMixed) return;
    if (options_.scenario == nullptr) revisit_rare_race();
    if (!edges_.empty()) follow_coverage();
  }

  // Returns the schedule that the plan came to.
  Schedule run() {
    Run run = play_for_trial(scenario_, {.seed = seed, .plan = &plan}, options_);
    check_for_trial(scenario_, seed, run, options_, trial_);
    could_load_stale_ = run.could_load_stale;
    if (options_.search == Search::kGuided) trial_.features = std::move(run.features);
    for (const uint32_t feature : run.features) edges_.insert(feature / kFeaturesPerEdge);
    return std::move(run.schedule);
  }

  Plan plan;
  uint32_t seed;

 private:
  [[nodiscard]] bool may_go_on(uint64_t schedules_max) const {
    return !trial_.failure &&
           trial_.schedule_count < std::min(options_.schedules_max, schedules_max);
  }

  void exhaust(Plan::Bounds bounds, uint64_t schedules_max) {
    plan.strategy = Plan::Strategy::kExhaustive;
    plan.bounds = bounds;
    // Only a search with no end in sight is cut short, so that a seed's digest is always the same.
    while (!trial_.exhausted && may_go_on(schedules_max) &&
           !(schedules_max == UINT64_MAX && should_stop())) {
      run();
      trial_.exhausted = !plan.advance();
    }
  }

  // A race that is rarely reached shows a weak order only under the right stale loads, which are
  // rare too. So once a run has reached one, it is repeated with others.
  void revisit_rare_race() {
    constexpr uint64_t kRevisitCount = 32;
    constexpr ProbeSet kRareRaces = probe_bit(Probe::kResetRacedSuccessor) |
                                    probe_bit(Probe::kReaderLapped) |
                                    probe_bit(Probe::kCursorOutlivedRing);
    if ((trial_.probes & kRareRaces) == 0 || scenario_.settings.weak_memory == 0) return;
    plan.strategy = Plan::Strategy::kRestale;
    while (may_go_on(1 + kRevisitCount)) run();
  }

  // Where the subject's coverage can be seen. A scenario gets more schedules for as long as they
  // take new edges, and each that does is repeated with other stale loads. Only this scenario's
  // edges count, so that a seed's result does not depend on which others have been run.
  void follow_coverage() {
    constexpr uint32_t kBarrenRunsMax = 2;
    constexpr uint32_t kRestaleCount = 4;
    constexpr uint64_t kRunsMax = 48;
    for (uint32_t barren_count = 0; barren_count < kBarrenRunsMax && may_go_on(kRunsMax);) {
      const size_t edge_count = edges_.size();
      plan.strategy = plan.choices.chance(1, 2) ? Plan::Strategy::kPct : Plan::Strategy::kRandom;
      plan.schedule = run();
      barren_count = edges_.size() == edge_count ? barren_count + 1 : 0;
      if (barren_count != 0 || !could_load_stale_) continue;
      plan.strategy = Plan::Strategy::kRestale;
      for (uint32_t i = 0; i < kRestaleCount && may_go_on(kRunsMax); ++i) run();
    }
  }

  absl::flat_hash_set<uint32_t> edges_;
  bool could_load_stale_ = false;  // In the last run.
  const Scenario& scenario_;
  const TrialOptions& options_;
  Trial& trial_;
};

}  // namespace

uint64_t expected_step_count(const Scenario& scenario) {
  uint64_t count = 0;
  for (const Actor& actor : scenario.actors) {
    count += 10 + 60 * actor.client_steps.size();
    for (const ProcessStep& step : actor.process_steps) {
      const uint32_t* times = fields_of(step).times;
      count += uint64_t{22} * (times != nullptr ? *times : 1);
    }
  }
  return count;
}

std::string obstacle_to_search(const Scenario& scenario) {
  if (scenario.is_workload()) return "a workload cannot be searched or shrunk, only run";
  if (scenario.slot_count() <= kSearchThreadsMax) return "";
  return absl::StrFormat("a search takes at most %d clients, processes and workers",
                         kSearchThreadsMax);
}

Run play_for_trial(const Scenario& scenario, PlayOptions how, const TrialOptions& options) {
  heartbeat();
  if (options.on_run) options.on_run(static_cast<uint32_t>(how.seed.value()));
  how.weakening = options.weakening;
  how.keep_features = options.search == Search::kGuided;
  how.on_deviation = options.on_deviation;
  return options.host->play(scenario, how);
}

void check_for_trial(const Scenario& scenario, uint32_t seed, const Run& run,
                     const TrialOptions& options, Trial& trial) {
  Checker checker(scenario, options.host->features());
  const Findings& findings = checker.finish(run.history);
  ++trial.schedule_count;
  trial.digest = scramble(trial.digest + run.digest());
  trial.probes |= findings.probes;
  for (size_t i = 0; i < findings.verdicts.size(); ++i) {
    const Verdict& verdict = findings.verdicts[i];
    VerdictCounts& counts = trial.verdicts[i];
    ++(verdict.is_held()       ? counts.held
       : verdict.is_violated() ? counts.violated
                               : counts.unchecked);
    counts.undecided += verdict.outcome == Verdict::Outcome::kUnchecked ? 1 : 0;
    if (!verdict.is_violated() || trial.failure) continue;
    const std::string& name = properties()[i].name;
    if (options.counts && !options.counts(name)) continue;
    trial.failure = {{name, verdict.detail}, scenario};
    trial.failure->scenario.schedule = run.schedule;
    trial.failure->scenario.settings.seed = seed;
  }
}

Trial run_trial(Choices choices, const TrialOptions& options) {
  const Choices schedule = choices.split();
  std::optional<Scenario> generated;
  if (options.scenario == nullptr) generated = options.host->generate(choices, options.focus);
  Trial trial;
  Searcher searcher(generated ? *generated : *options.scenario, options, trial);
  searcher.plan.choices = schedule;
  if (options.draws_seed) searcher.seed = choices.below(kSeedMax + 1);
  try {
    searcher.search();
  } catch (const OverLimit&) {
    if (!generated) throw;
    trial.is_over_limit = true;
  }
  return trial;
}

Schedule draw_schedule(const Scenario& scenario, Host& host, Choices choices) {
  Plan plan = sampling_plan(scenario, choices.chance(1, 2) ? Search::kPct : Search::kRandom);
  plan.choices = choices;
  return host.play(scenario, {.plan = &plan}).schedule;
}

Trial replay_trial(const TrialOptions& options) {
  Trial trial;
  Searcher searcher(*options.scenario, options, trial);
  searcher.plan.strategy = Plan::Strategy::kReplay;
  searcher.plan.schedule = options.scenario->schedule;
  searcher.run();
  return trial;
}

Findings check_with_cut(const Checker& whole, Findings findings, uint64_t cut_seed) {
  if (!findings.violations().empty()) return findings;
  Choices choices(cut_seed);
  const Cut cut = draw_cut(whole.traces()[0].judge.trace(), choices);
  Findings rest = whole.check_without(cut);
  findings.probes |= rest.probes;
  for (size_t i = 0; i < rest.verdicts.size(); ++i) {
    if (!rest.verdicts[i].is_violated()) continue;
    findings.verdicts[i] = Verdict::violated(
        absl::StrFormat("%s, without records %d to %d of trace %d", rest.verdicts[i].detail,
                        cut.begin, cut.end - 1, cut.backend));
  }
  return findings;
}

AttributionCase::AttributionCase(Choices choices)
    : cut_seed(choices.split().below(1 << 16)), exchange(generate_exchange(choices)) {}

Findings AttributionCase::check(Host& host) const try {
  Checker checker(exchange, host.features());
  return check_with_cut(checker, checker.finish(host.play(exchange, {}).history), cut_seed);
} catch (const OverLimit&) {
  return {};
}

}  // namespace waitlab::sim
