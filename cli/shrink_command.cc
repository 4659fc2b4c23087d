#include "cli/command.h"
#include "cli/files.h"
#include "cli/focus_names.h"
#include "cli/json.h"
#include "hooks/trace/input_error.h"
#include "sim/campaign/reproduce.h"
#include "sim/campaign/shrink.h"
#include "sim/scenario/grammar.h"
#include "sim/scenario/parse.h"
#include "sim/subject/loader.h"

namespace waitlab::cli {
namespace {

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
    options.choice("--focus", focus_names(), focus_,
                   "The fuzz target that wrote it (default: try each)");
    options.text("--out", "OUT.scn", out_path_, "Write the scenario here");
    options.choice("--format", {"text", "json"}, format_, "The form of the output");
    options.text("--subject", "LIB", subject_path_, "Test this recorder and not the built-in one");
  }

  ExitStatus run() override {
    const waitlab_subject& subject = sim::load_subject(subject_path_);
    const std::optional<sim::Failure> found =
        find_failure(read_file(path_, sim::kScenarioBytesMax), subject);
    if (!found) {
      throw InputError(
          input_name(path_), 0,
          "it breaks no invariant, so there is nothing to shrink; is --subject right?");
    }
    const sim::Failure failure = sim::shrink_failure(*found, subject, [] { return false; });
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
  [[nodiscard]] std::optional<sim::Failure> find_failure(const std::string& contents,
                                                         const waitlab_subject& subject) const {
    try {
      const sim::Scenario scenario = sim::parse_scenario(contents, input_name(path_));
      if (scenario.is_workload()) {
        throw InputError(input_name(path_), 0, "a workload cannot be shrunk, only run");
      }
      if (scenario.slot_count() > sim::kSearchThreadsMax) {
        throw InputError(input_name(path_), 0,
                         "shrinking takes at most 8 clients, processes and workers");
      }
      return sim::reproduce(scenario, {.subject = &subject, .seed_count = 2000});
    } catch (const InputError&) {
      if (path_.ends_with(".scn")) throw;
    }
    const std::vector<uint8_t> bytes(contents.begin(), contents.end());
    for (const std::string& name : focus_.empty() ? focus_names() : std::vector{focus_}) {
      const sim::TrialOptions options = sim::fuzzing_options(subject, focus_named(name));
      if (auto failure = sim::reproduce_trial(sim::Choices(bytes), options)) return failure;
    }
    return std::nullopt;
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
