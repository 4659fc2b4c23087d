#include "sim/conform/conform.h"

#include "hooks/trace/input_error.h"
#include "sim/subject/loader.h"

namespace waitlab::sim {
namespace {

constexpr int64_t kHurriedNs = 200'000;

// A busy machine can reorder what the scenario separates by milliseconds, so such a scenario is
// tried again in slow motion. That does not part clients which race from their first message. For
// those, each in turn then gets a head start that is still shorter than any stretched millisecond.
std::vector<StagingOptions> plan_attempts(const Scenario& scenario, bool hurry) {
  constexpr int64_t kSlowest = 16;
  if (!depends_on_timing(scenario)) return {{.duration_ns_max = hurry ? kHurriedNs : INT64_MAX}};
  std::vector<StagingOptions> attempts = {{.stretch = 1}, {.stretch = 4}, {.stretch = kSlowest}};
  for (uint32_t client = 0; scenario.actors.size() > 1 && client < scenario.actors.size();
       ++client) {
    attempts.push_back(
        {.stretch = kSlowest, .first_client = client, .head_start_ns = kSlowest * 400'000});
  }
  return attempts;
}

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

  for (StagingOptions attempt : plan_attempts(scenario, options.hurry)) {
    attempt.bind_type = player_.bind_type();
    const Staging staging = stage_scenario(scenario, model, attempt);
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
