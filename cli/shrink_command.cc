#include "cli/command.h"
#include "cli/files.h"
#include "cli/focus_names.h"
#include "cli/json.h"
#include "hooks/trace/input_error.h"
#include "sim/campaign/attribution_trial.h"
#include "sim/campaign/hunt.h"
#include "sim/campaign/reproduce.h"
#include "sim/campaign/shrink.h"
#include "sim/ring/ring_trial.h"
#include "sim/scenario/grammar.h"
#include "sim/scenario/parse.h"
#include "sim/subject/loader.h"

namespace waitlab::cli {
namespace {

std::vector<std::string> target_names() {
  std::vector<std::string> names = focus_names();
  names.emplace_back("attribution");
  return names;
}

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

class ShrinkCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.name = "shrink",
            .summary = "Turn a failing scenario or a fuzzer's crash file into a short scenario",
            .examples =
                "waitlab shrink big-failure.scn > small.scn\n"
                "waitlab shrink crash-5f3a --subject ./my_recorder.so --out failure.scn"};
  }

  void declare(Options& options) override {
    options.text("FILE", "", path_, "A scenario, or a fuzzer's input; - is standard input");
    options.require("FILE");
    options.choice("--focus", target_names(), focus_,
                   "The fuzz target that wrote it (default: try each)");
    options.text("--out", "OUT.scn", out_path_, "Write the scenario here");
    options.choice("--format", {"text", "json"}, format_, "The form of the output");
    options.text("--subject", "LIB", subject_path_, "Test this recorder and not the built-in one");
  }

  ExitStatus run() override {
    const waitlab_subject& subject = sim::load_subject(subject_path_);
    const std::string contents = read_file(path_, sim::kScenarioBytesMax);
    const std::vector<uint8_t> bytes(contents.begin(), contents.end());
    std::optional<sim::Failure> found;
    if (const std::optional<sim::Scenario> scenario = as_scenario(contents)) {
      found = shrink(sim::reproduce(*scenario, {.subject = &subject, .seed_count = 2000}), subject);
    }
    // A few bytes of a fuzzer's can happen to be a scenario, such as an empty one.
    if (!found && !path_.ends_with(".scn")) found = shrink_input(sim::Choices(bytes), subject);
    if (!found) {
      throw InputError(
          input_name(path_), 0,
          "it breaks no invariant, so there is nothing to shrink; is --subject right?");
    }
    const sim::Failure& failure = *found;
    const std::string text = sim::print_failure(failure);
    if (format_ == "text" || out_path_ != "-") write_file_atomically(out_path_, text);
    if (format_ == "json") {
      print_json({{"invariant", failure.violation.name()},
                  {"detail", failure.violation.detail},
                  {"scenario", text}});
    }
    return ExitStatus::kSuccess;
  }

 private:
  [[nodiscard]] std::optional<sim::Scenario> as_scenario(const std::string& contents) const {
    try {
      sim::Scenario scenario = sim::parse_scenario(contents, input_name(path_));
      if (scenario.is_workload()) {
        throw InputError(input_name(path_), 0, "a workload cannot be shrunk, only run");
      }
      if (scenario.slot_count() > sim::kSearchThreadsMax) {
        throw InputError(input_name(path_), 0,
                         "shrinking takes at most 8 clients, processes and workers");
      }
      return scenario;
    } catch (const InputError&) {
      if (path_.ends_with(".scn")) throw;
      return std::nullopt;
    }
  }

  [[nodiscard]] bool may_be_from(const std::string& target) const {
    return focus_.empty() || focus_ == target;
  }

  [[nodiscard]] std::optional<sim::Failure> shrink_input(sim::Choices choices,
                                                         const waitlab_subject& subject) const {
    for (const std::string& name : focus_names()) {
      if (!may_be_from(name)) continue;
      const sim::TrialOptions options = sim::fuzzing_options(subject, focus_named(name));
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

  std::string path_;
  std::string focus_;
  std::string out_path_ = "-";
  std::string format_ = "text";
  std::string subject_path_;
};

}  // namespace

std::unique_ptr<Command> make_shrink_command() { return std::make_unique<ShrinkCommand>(); }

}  // namespace waitlab::cli
