#include "sim/conform/conform.h"

#include "hooks/trace/input_error.h"
#include "sim/subject/loader.h"

namespace waitlab::sim {
namespace {

// A busy machine can reorder what the scenario separates by milliseconds, so such a scenario is
// tried again in slow motion.
constexpr std::array<int64_t, 3> kStretches = {1, 4, 16};
constexpr int64_t kHurriedNs = 200'000;

// The server and the model must wait for equally long.
void fix_durations(Scenario& scenario) {
  const auto fix = [](std::vector<Step>& steps) {
    for (Step& step : steps) step.duration = Duration::of(step.duration.min_ns);
  };
  for (Statement& statement : scenario.statements) fix(statement.actions);
  for (Actor& actor : scenario.actors) fix(actor.steps);
}

// Replies that nothing has flushed would be lost with the connection.
void end_with_flush(Scenario& scenario) {
  for (Actor& actor : scenario.actors) {
    if (actor.is_client) actor.steps.insert(actor.steps.end(), {{Verb::kPause}, {Verb::kFlush}});
  }
}

}  // namespace

Conformance ConformanceRig::check(Scenario scenario, const Options& options) {
  using enum Conformance::Status;
  const uint32_t ring_records = scenario.settings.ring_records;
  scenario.settings.ring_records = Settings().ring_records;
  scenario.settings.server_version = options.model_version != 0 ? options.model_version : major_;
  fix_durations(scenario);
  end_with_flush(scenario);
  const Run model = simulate(scenario, {.subject = &load_subject(""), .keep_notes = true});
  Conformance result = {kSkipped, obstacle_to_staging(scenario, model)};
  if (!result.detail.empty()) return result;

  const bool is_timed = depends_on_timing(scenario);
  for (const int64_t stretch : std::span(kStretches).first(is_timed ? kStretches.size() : 1)) {
    const Staging staging = stage_scenario(
        scenario, model,
        {player_.bind_type(), stretch, options.hurry && !is_timed ? kHurriedNs : INT64_MAX});
    Performance performance;
    try {
      performance = player_.play(staging);
    } catch (const InputError& error) {
      throw InputError(error.what() + ("; its log ends:\n" + server_.end_of_log()));
    }
    const Comparison comparison =
        compare_with_model({scenario, model, *staging.program, performance, ring_records});
    result = {comparison.difference.empty() ? kMatched : kMismatched, comparison.difference,
              result.attempt_count + 1, comparison.reference, comparison.exact};
    if (result.status == kMatched) break;
  }
  return result;
}

}  // namespace waitlab::sim
