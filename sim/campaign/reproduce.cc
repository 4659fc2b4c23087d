#include "sim/campaign/reproduce.h"

#include "sim/campaign/shared_memory.h"
#include "sim/check/check.h"

namespace waitlab::sim {
namespace {

// What the child leaves for its parent, as it goes.
struct BlackBox {
  static constexpr size_t kDeviationsMax = 1 << 16;

  void keep(const Violation& violation) {
    failed = true;
    invariant = violation.invariant;
    detail[violation.detail.copy(detail.data(), detail.size() - 1)] = '\0';
  }

  bool failed = false;
  Invariant invariant = Invariant::kNoCrash;
  std::array<char, 1024> detail{};
  size_t deviation_count = 0;
  union {
    std::array<Deviation, kDeviationsMax> deviations;  // In a union, to leave its pages untouched.
  };
  BlackBox() {}  // NOLINT(modernize-use-equals-default): the union has no default.
};

class WatchedStrategy final : public Strategy {
 public:
  WatchedStrategy(Strategy& strategy, BlackBox& box) : strategy_(strategy), box_(box) {
    box.deviation_count = 0;
  }

  ThreadId preempt(const Point& point, ThreadSet able) override {
    return keep(Decision::kPreempt, point, strategy_.preempt(point, able), point.thread);
  }
  ThreadId resume(Point point, ThreadSet able, ThreadId usual) override {
    return keep(Decision::kResume, point, strategy_.resume(point, able, usual), usual);
  }
  uint32_t staleness(Point point, uint32_t max) override {
    return keep(Decision::kStale, point, strategy_.staleness(point, max), 0);
  }
  bool fault(Point point, Decision fault) override {
    const bool strikes = strategy_.fault(point, fault);
    keep(fault, point, 0, strikes ? 1 : 0);
    return strikes;
  }

 private:
  uint32_t keep(Decision decision, Point point, uint32_t value, uint32_t plain) {
    if (value != plain && box_.deviation_count < BlackBox::kDeviationsMax) {
      box_.deviations[box_.deviation_count++] = {decision, point.thread, point.step, value};
    }
    return value;
  }

  Strategy& strategy_;
  BlackBox& box_;
};

using WatchedRun = decltype(TrialOptions::run);

// `search` makes its runs through the function that it is given, and returns its last one's
// violation, if it wants it kept.
std::optional<Failure> watch(
    const Scenario& scenario, int hang_ms,
    const std::function<std::optional<Violation>(const WatchedRun&)>& search) {
  const SharedWithChildren<BlackBox> box;
  const WatchedRun run = [&](const Scenario& of, RunOptions options) {
    restart_hang_timer(hang_ms);
    WatchedStrategy strategy(*options.strategy, *box);
    options.strategy = &strategy;
    return simulate(of, options);
  };
  std::optional<Violation> violation = run_isolated([&] {
    if (const std::optional<Violation> found = search(run)) box->keep(*found);
  });
  if (!violation && box->failed) violation = {box->invariant, box->detail.data()};
  if (!violation) return std::nullopt;
  Failure failure = {*violation, scenario};
  failure.scenario.schedule.assign(box->deviations.data(),
                                   box->deviations.data() + box->deviation_count);
  return failure;
}

std::optional<Violation> violation_of(const Trial& trial) {
  return trial.failure ? std::optional(trial.failure->violation) : std::nullopt;
}

}  // namespace

std::optional<Failure> reproduce_trial(Choices choices, TrialOptions options) {
  Choices copy = choices;
  const Scenario scenario =
      options.scenario != nullptr ? *options.scenario : generate_scenario(copy, options.focus);
  return watch(scenario, kHangMs, [&](const WatchedRun& run) {
    options.run = run;
    return violation_of(run_trial(choices, options));
  });
}

std::optional<Failure> reproduce(const Scenario& scenario, const Reproduction& how) {
  const auto is_wanted = [&](const std::optional<Violation>& violation) {
    return violation && (!how.invariant || violation->invariant == *how.invariant);
  };
  std::optional<Failure> failure = watch(scenario, how.hang_ms, [&](const WatchedRun& run) {
    ReplayStrategy replay(scenario.schedule);
    std::optional<Violation> found =
        check_run(scenario, run(scenario, {.subject = how.subject, .strategy = &replay})).violation;
    const TrialOptions options = {
        .subject = how.subject, .scenario = &scenario, .schedules_max = 1, .run = run};
    for (uint32_t i = 0; i < how.seed_count && !is_wanted(found); ++i) {
      found = violation_of(run_trial(Choices(how.first_seed + i), options));
    }
    return found;
  });
  return failure && is_wanted(failure->violation) ? failure : std::nullopt;
}

}  // namespace waitlab::sim
