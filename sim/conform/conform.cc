#include "sim/conform/conform.h"

#include "sim/check/checker.h"
#include "sim/scenario/print.h"
#include "sim/search/shrink_text.h"

namespace waitlab::sim {
namespace {

class Conformer {
 public:
  Conformer(Host& model, uint32_t model_version, const live::PgConfig& server)
      : model_(model), model_version_(model_version), player_(server) {}

  Conformance check(Scenario scenario) try {
    using enum Conformance::Status;
    heartbeat();
    if (scenario.is_workload()) return {kSkipped, "it is a workload"};
    if (scenario.needs_real_server()) return {kSkipped, "the model cannot play it"};
    if (!scenario.schedule.empty()) return {kSkipped, "its schedule is of the model's steps"};
    scenario.settings.server_version = model_version_;
    const live::Rehearsal model(scenario, model_);
    if (std::string why = live::obstacle_to_staging(model); !why.empty()) return {kSkipped, why};

    Checker checker(model.scenario, model_.features());
    checker.keeps_trace = true;
    checker.finish(model.run.history);
    const live::Staging staging = player_.stage(model);
    const Performance performance = player_.play(staging);
    if (!performance.failure.empty())
      return {kMismatched, "the server fails: " + performance.failure + '\n', 1};
    const Comparison comparison =
        compare_with_model({model.scenario, model, checker.traces()[0].judge, *staging.program,
                            performance, scenario.settings.ring_records});
    return {comparison.difference.empty() ? kMatched : kMismatched, comparison.difference, 1,
            comparison.reference, comparison.exact};
  } catch (const OverLimit& limit) {
    return {Conformance::Status::kSkipped, limit.what()};
  }

 private:
  Host& model_;
  const uint32_t model_version_;
  Player player_;
};

// Shrinking takes a hundred plays, so only a worker's first mismatch is shrunk.
Parcel examine(Conformer& conformer, ConformCase it, bool& has_shrunk) try {
  Conformance result = conformer.check(it.scenario);
  const auto still_differs = [&](const Scenario& smaller) {
    const Conformance again = should_stop() ? Conformance() : conformer.check(smaller);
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
             const live::PgConfig& server,
             const std::function<ConformCase(uint64_t number)>& case_for,
             const std::function<void(const Conformance&)>& on_result) {
  Conformer conformer(model, model_version, server);
  bool has_shrunk = false;  // Each worker has its own.

  Target target = {.noun = "scenario", .patience = {absl::Minutes(1), absl::Minutes(30)}};
  target.run = [&](uint64_t number, CaseTotals& totals) {
    totals.findings.push_back({number, false, examine(conformer, case_for(number), has_shrunk)});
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
