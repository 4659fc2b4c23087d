#include <waitlab/testbed.h>

#include "sim/check/checker.h"
#include "sim/live/host.h"
#include "sim/model/model_host.h"
#include "sim/scenario/line_reader.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/print.h"
#include "sim/search/own_properties.h"
#include "sim/search/shrink.h"
#include "sim/search/shrink_text.h"
#include "sim/subject/loader.h"

namespace waitlab::testbed {
namespace {

sim::Scenario parse(const Scenario& scenario) {
  sim::Scenario parsed = sim::parse_scenario(scenario.text, "the scenario");
  if (const std::string why = sim::obstacle_to_search(parsed); !why.empty()) throw InputError(why);
  return parsed;
}

Verdict public_verdict(const sim::Verdict& it) {
  return it.is_held()       ? Verdict::held()
         : it.is_violated() ? Verdict::violated(it.detail)
                            : Verdict::unchecked(it.detail);
}

}  // namespace

struct Host::State {
  std::unique_ptr<sim::Host> host;
};

Host Host::model(const std::string& subject_library) {
  Host made;
  made.state_ = std::make_shared<State>(
      State{std::make_unique<sim::ModelHost>(sim::load_subject(subject_library))});
  return made;
}

Host Host::live(const std::string& extension_folder, const std::string& pg_config,
                const char* program) {
  if (*program != '\0') sim::live::waitlab_program = program;
  Host made = model();
  made.state_->host = std::make_unique<sim::live::LiveHost>(
      sim::live::LiveOptions{.build = {.folder = extension_folder, .pg_config = pg_config},
                             .model = std::move(made.state_->host)});
  return made;
}

Run Host::run(const Scenario& scenario) const {
  const sim::Scenario parsed = parse(scenario);
  sim::Plan plan = {.schedule = parsed.schedule};
  const sim::Run played = state_->host->play(parsed, {.plan = &plan});
  Run run = {scenario};
  sim::Checker checker(parsed, state_->host->features());
  checker.on_evidence = [&](const sim::Evidence& it) { run.history = sim::public_history(it); };
  const sim::Findings& findings = checker.finish(played.history);
  for (size_t i = 0; i < findings.verdicts.size(); ++i) {
    run.findings.push_back({sim::properties()[i].name, public_verdict(findings.verdicts[i])});
  }
  return run;
}

Scenario Host::generate(uint64_t seed, const std::string& focus) const {
  const auto kind = static_cast<sim::Focus>(sim::read_choice(focus, sim::kFocusNames, "focus"));
  // The rare one that is past a limit would say nothing about the subject.
  for (sim::Choices choices(seed);;) {
    const sim::Scenario scenario = state_->host->generate(choices, kind);
    if (sim::obstacle_to_search(scenario).empty()) return {sim::print_scenario(scenario)};
  }
}

Scenario Host::schedule(const Scenario& scenario, uint64_t seed) const {
  sim::Scenario parsed = parse(scenario);
  parsed.schedule = sim::draw_schedule(parsed, *state_->host, sim::Choices(seed));
  return {sim::print_scenario(parsed)};
}

std::vector<Scenario> simpler_schedules(const Scenario& scenario) {
  const sim::Scenario whole = parse(scenario);
  const auto size = std::ssize(whole.schedule);
  std::vector<Scenario> simpler;
  for (ptrdiff_t length = size; length != 0; length /= 2) {
    for (ptrdiff_t first = 0; first + length <= size; first += length) {
      sim::Scenario less = whole;
      less.schedule.erase(less.schedule.begin() + first, less.schedule.begin() + first + length);
      simpler.push_back({sim::print_scenario(less)});
    }
  }
  return simpler;
}

std::vector<Scenario> simpler_scenarios(const Scenario& scenario) {
  const sim::Scenario whole = parse(scenario);
  std::vector<Scenario> simpler;
  const auto note = [&](sim::Scenario less) {
    less.schedule = sim::carry_over(whole, less);
    simpler.push_back({sim::print_scenario(less)});
    return false;
  };
  sim::shrink_text(whole, note, 600);
  return simpler;
}

void fuzz(const uint8_t* data, size_t size) {
  static sim::ModelHost host(sim::load_subject(""));
  const sim::Trial trial =
      sim::run_trial(sim::Choices({data, size}), {.host = &host, .schedules_max = 1});
  if (!trial.failure) return;
  std::fprintf(stderr, "FAILED %s", sim::print_failure(*trial.failure).c_str() + 2);
  std::abort();
}

}  // namespace waitlab::testbed
