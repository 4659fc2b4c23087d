#include "sim/conform/conform.h"

#include <list>

#include "sim/scenario/grammar.h"
#include "sim/scenario/print.h"
#include "sim/search/shrink_text.h"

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
  const auto fix = [](auto& step) {
    if (Duration* duration = fields_of(step).duration) *duration = Duration::of(duration->min_ns);
  };
  for (Statement& statement : scenario.statements) {
    for (Action& action : statement.actions) fix(action.deed);
  }
  for (Actor& actor : scenario.actors) std::ranges::for_each(actor.client_steps, fix);
}

// Replies that nothing has flushed would be lost with the connection.
void end_with_flush(Scenario& scenario) {
  for (Actor& actor : scenario.actors) {
    if (actor.is_client)
      actor.client_steps.insert(actor.client_steps.end(), {client::Pause{}, message::Flush{}});
  }
}

class Rig {
 public:
  Rig(Host& model, uint32_t model_version, const Installation& installation)
      : model_(model), model_version_(model_version), server_(installation), player_(server_) {}

  Conformance check(Scenario scenario, bool hurry) {
    using enum Conformance::Status;
    const uint32_t ring_records =
        std::exchange(scenario.settings.ring_records, Settings().ring_records);
    scenario.settings.server_version = model_version_;
    fix_durations(scenario);
    end_with_flush(scenario);
    if (scenario.is_workload()) return {kSkipped, "it is a workload"};
    const ModelRun model(scenario, model_);
    Conformance result = {kSkipped, obstacle_to_staging(scenario, model)};
    if (!result.detail.empty()) return result;

    for (StagingOptions attempt : plan_attempts(scenario, hurry)) {
      heartbeat();
      attempt.oids = player_.oids();
      const Staging staging = stage_scenario(scenario, model, attempt);
      const Comparison comparison =
          compare_with_model({scenario, model, *staging.program, play(staging), ring_records});
      result = {comparison.difference.empty() ? kMatched : kMismatched, comparison.difference,
                result.attempt_count + 1, comparison.reference, comparison.exact};
      if (result.status == kMatched) break;
    }
    return result;
  }

 private:
  Performance play(const Staging& staging) try {
    return player_.play(staging);
  } catch (const InputError& error) {
    throw InputError(error.what() + ("; its log ends:\n" + server_.end_of_log()));
  }

  Host& model_;
  const uint32_t model_version_;
  ThrowawayServer server_;
  Player player_;
};

// Shrinking takes a hundred plays, so only a worker's first mismatch is shrunk.
Parcel examine(Rig& rig, ConformCase it, bool& has_shrunk) try {
  Conformance result = rig.check(it.scenario, it.is_generated);
  const auto still_differs = [&](const Scenario& smaller) {
    const Conformance again = should_stop() ? Conformance() : rig.check(smaller, /*hurry=*/true);
    if (again.status == Conformance::Status::kMismatched) result = again;
    return again.status == Conformance::Status::kMismatched;
  };
  if (result.status == Conformance::Status::kMismatched) {
    if (it.is_generated && !std::exchange(has_shrunk, true))
      it.scenario = shrink_text(it.scenario, still_differs, 100);
    result.scenario = print_scenario(it.scenario);
  }
  return Parcel().put(result.status, result.detail, result.attempt_count, result.reference,
                      result.exact, it.name, it.is_generated, result.scenario);
} catch (const InputError& error) {
  throw InputError(it.name, 0, error.what());
}

}  // namespace

void conform(const Campaign& campaign, Host& model, uint32_t model_version,
             const Installation& installation,
             const std::function<ConformCase(uint64_t number)>& case_for,
             const std::function<void(const Conformance&)>& on_result) {
  // They belong to this process, so that they are gone when it returns.
  std::list<Rig> rigs;
  while (rigs.size() < campaign.job_count) rigs.emplace_back(model, model_version, installation);
  const SharedWithChildren<std::atomic<uint32_t>> taken_count;
  Rig* rig = nullptr;  // These two are each worker's own.
  bool has_shrunk = false;

  Target target = {.noun = "scenario", .patience = {absl::Minutes(1), absl::Minutes(30)}};
  target.run = [&](uint64_t number, CaseTotals& totals) {
    if (rig == nullptr) rig = &*std::next(rigs.begin(), (*taken_count)++ % rigs.size());
    totals.findings.push_back({number, false, examine(*rig, case_for(number), has_shrunk)});
  };
  target.take = [&](Finding& finding) {
    if (finding.death) throw InputError(case_for(finding.number).name, 0, finding.death->detail);
    Conformance it;
    finding.what.take(it.status, it.detail, it.attempt_count, it.reference, it.exact, it.name,
                      it.is_generated, it.scenario);
    on_result(it);
  };
  std::ignore = campaign.run(target);
}

}  // namespace waitlab::sim
