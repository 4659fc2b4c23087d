#include "sim/search/reproduce.h"

namespace waitlab::sim {
namespace {

// What the child leaves for its parent, as it goes.
struct BlackBox {
  BlackBox() {}  // NOLINT(modernize-use-equals-default): the union has no default.

  uint32_t seed = 0;
  size_t deviation_count = 0;
  union {
    std::array<Deviation, 1 << 20> deviations;  // In a union, to leave its pages untouched.
  };
};

}  // namespace

std::optional<Failure> reproduce_search(const Scenario& scenario, TrialOptions options,
                                        Patience patience,
                                        const std::function<Trial(const TrialOptions&)>& search) {
  if (options.host->survives_subject()) return search(options).failure;
  const SharedWithChildren<BlackBox> box;
  options.on_run = [&](uint32_t seed) { box->seed = seed, box->deviation_count = 0; };
  options.on_deviation = [&](const Deviation& it) {
    if (box->deviation_count < box->deviations.size()) box->deviations[box->deviation_count++] = it;
  };
  Worker::Result result = isolate(
      [&] {
        // A shrinker causes hundreds of crashes, and `run` shows what the last one has to say.
        static_cast<void>(std::freopen("/dev/null", "w", stderr));
        const std::optional<Failure> found = search(options).failure;
        return found ? Parcel().put(found->violation.property, found->violation.detail) : Parcel();
      },
      patience);

  Failure failure = {.scenario = scenario};
  if (Parcel* reply = std::get_if<Parcel>(&result)) {
    if (reply->is_empty()) return std::nullopt;
    reply->take(failure.violation.property, failure.violation.detail);
  } else {
    failure.violation = std::get<Violation>(result);
    if (options.counts && !options.counts(failure.violation.property)) return std::nullopt;
  }
  failure.scenario.settings.seed = box->seed;
  failure.scenario.schedule.assign(box->deviations.data(),
                                   box->deviations.data() + box->deviation_count);
  return failure;
}

std::optional<Failure> reproduce_trial(Choices choices, const TrialOptions& options) {
  Choices copy = choices;
  return reproduce_search(
      options.scenario != nullptr ? *options.scenario : options.host->generate(copy, options.focus),
      options, {}, [&](const TrialOptions& watched) { return run_trial(choices, watched); });
}

std::optional<Failure> reproduce(const TrialOptions& options, Retries retries) {
  return reproduce_search(*options.scenario, options, retries.patience, [&](TrialOptions watched) {
    watched.schedules_max = 1;
    Trial trial = replay_trial(watched);
    for (uint32_t i = 0; i < retries.count && !trial.failure && !should_stop(); ++i) {
      trial = run_trial(Choices(retries.first_seed + i), watched);
    }
    return trial;
  });
}

}  // namespace waitlab::sim
