#include "cli/command.h"
#include "report/campaign_reports.h"
#include "sim/campaign/attribution_trial.h"
#include "sim/campaign/reproduce.h"
#include "sim/campaign/shrink.h"
#include "sim/ring/ring_trial.h"
#include "sim/scenario/parse.h"
#include "sim/subject/loader.h"

namespace waitlab::cli {
namespace {

struct ShrinkFlags {
  std::string path;
  std::string focus;
  std::string out = "-";
  std::string format;
  std::string subject;
};

std::optional<sim::Failure> shrink(const std::optional<sim::Failure>& failure,
                                   const waitlab_subject& subject) {
  if (!failure) return std::nullopt;
  return sim::shrink_failure(*failure, subject, [] { return false; });
}

// The attribution target also cuts the trace, which a scenario cannot say. Its detail does.
std::optional<sim::Failure> shrink_attribution_input(sim::Choices choices,
                                                     const waitlab_subject& subject) {
  const sim::AttributionCase drawn = sim::draw_attribution_case(choices);
  if (auto failure = sim::reproduce(drawn.exchange, {.subject = &subject})) {
    return shrink(failure, subject);
  }
  const sim::Findings findings = sim::run_attribution_case(drawn, subject);
  if (!findings.violation) return std::nullopt;
  sim::Hunter hunter(sim::exact_rule(), subject);
  hunter.examine(drawn.exchange, drawn.cut_seed);
  const std::vector<sim::MistakeClass> found = hunter.finish();
  if (found.empty()) return sim::Failure{*findings.violation, drawn.exchange};
  return sim::Failure{{findings.violation->invariant, found[0].mistake.summary}, found[0].example};
}

// An empty `focus` tries each fuzz target.
std::optional<sim::Failure> shrink_input(sim::Choices choices, const std::string& focus,
                                         const waitlab_subject& subject) {
  const auto may_be_from = [&](const std::string& name) { return focus.empty() || focus == name; };
  for (const std::string& name : kFocusNames) {
    if (!may_be_from(name)) continue;
    const auto options = sim::fuzzing_options(subject, named<sim::Focus>(kFocusNames, name));
    if (auto failure = sim::reproduce_trial(choices, options)) return shrink(failure, subject);
  }
  if (may_be_from("attribution")) {
    if (auto failure = shrink_attribution_input(choices, subject)) return failure;
  }
  if (!may_be_from("ring")) return std::nullopt;
  // Last, since this is a new search and not a replay: the bare ring's schedule does not carry
  // over.
  const sim::Scenario scenario = sim::ring_trial_scenario(choices);
  return shrink(sim::reproduce(scenario, {.subject = &subject, .seed_count = 20'000}), subject);
}

std::optional<sim::Scenario> as_scenario(const std::string& contents, const std::string& name) try {
  sim::Scenario scenario = sim::parse_scenario(contents, name);
  if (scenario.is_workload()) throw InputError(name, 0, "a workload cannot be shrunk, only run");
  if (scenario.slot_count() <= sim::kSearchThreadsMax) return scenario;
  throw InputError(name, 0, "shrinking takes at most 8 clients, processes and workers");
} catch (const InputError&) {
  if (name.ends_with(".scn")) throw;
  return std::nullopt;
}

ExitStatus shrink_file(const ShrinkFlags& flags) {
  const waitlab_subject& subject = sim::load_subject(flags.subject);
  const std::string name = input_name(flags.path);
  const std::string contents = read_file(flags.path, sim::kScenarioBytesMax);
  const std::vector<uint8_t> bytes(contents.begin(), contents.end());
  std::optional<sim::Failure> failure;
  if (const std::optional<sim::Scenario> scenario = as_scenario(contents, name)) {
    failure = shrink(sim::reproduce(*scenario, {.subject = &subject, .seed_count = 2000}), subject);
  }
  // A few bytes of a fuzzer's can happen to be a scenario, such as an empty one.
  if (!failure && !name.ends_with(".scn")) {
    failure = shrink_input(sim::Choices(bytes), flags.focus, subject);
  }
  if (!failure) {
    throw InputError(name, 0,
                     "it breaks no invariant, so there is nothing to shrink; is --subject right?");
  }
  const report::ShrinkReport found = {
      {std::string(failure->violation.name()), failure->violation.detail},
      sim::print_failure(*failure)};
  if (flags.format == "text" || flags.out != "-") write_file(flags.out, found.scenario);
  if (flags.format == "json") print_json(found, std::cout);
  return ExitStatus::kSuccess;
}

}  // namespace

Action shrink_command(CLI::App& app) {
  app.description("Turn a failing scenario or a fuzzer's crash file into a short scenario");
  app.footer(
      "waitlab shrink big-failure.scn > small.scn\n"
      "waitlab shrink crash-5f3a --subject ./my_recorder.so --out failure.scn");
  const auto flags = std::make_shared<ShrinkFlags>();
  std::vector<std::string> targets = kFocusNames;
  targets.emplace_back("attribution");
  app.add_option("FILE", flags->path, "A scenario, or a fuzzer's input; - is standard input")
      ->required();
  app.add_option("--focus", flags->focus, "The fuzz target that wrote it (default: try each)")
      ->transform(one_of(targets));
  app.add_option("--out", flags->out, "Write the scenario here")->type_name("OUT.scn");
  add_format(app, flags->format);
  add_subject(app, flags->subject);
  return [flags] { return shrink_file(*flags); };
}

}  // namespace waitlab::cli
