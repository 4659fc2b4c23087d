#include <iostream>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/run_workload.h"
#include "hooks/trace/input_error.h"
#include "sim/campaign/isolation.h"
#include "sim/campaign/workload_run.h"
#include "sim/check/check.h"
#include "sim/scenario/grammar.h"
#include "sim/scenario/parse.h"
#include "sim/subject/loader.h"

namespace waitlab::cli {
namespace {

class RunCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.name = "run",
            .summary = "Simulate a scenario, and show the truth beside each rule's answer",
            .examples =
                "waitlab run corpus/ambiguities/a04-pipelined-parse.scn\n"
                "waitlab run my.scn --trace my.csv --format json\n"
                "waitlab run corpus/incidents/checkout.scn --variant baseline --html page.html\n"
                "waitlab run waitlab-failures/record-intact-17.scn --subject ./my_recorder.so"};
  }

  void declare(Options& options) override {
    options.text("SCENARIO", "", path_, "A scenario file; - is standard input");
    options.require("SCENARIO");
    options.number("--seed", 0, UINT64_MAX, seed_, "Decides every duration that is not fixed");
    options.choice("--server", {"15", "18"}, server_, "Model this version, whatever the file says");
    options.text("--trace", "OUT.csv", paths_.trace, "Also write what the rings hold");
    options.text("--html", "OUT", paths_.html, "Also write a self-contained page with a timeline");
    options.text("--perfetto", "OUT", paths_.perfetto,
                 "Also write a trace for the Perfetto viewer");
    options.text("--variant", "NAME,...", variant_names_, "Run only these variants of a workload");
    options.flag("--explain", explains_, "Also show all that `explain` would, for one variant");
    options.choice("--format", {"text", "json"}, format_, "The form of the output");
    options.number("--lines", 0, UINT32_MAX, line_limit_,
                   "Timeline lines per backend; 0 shows all");
    options.flag("--steps", show_steps_, "Show every shared access, as for a file with a schedule");
    options.flag("--update", update_, "Rewrite the file's failed expectations to what happened");
    options.text("--rule-command", "COMMAND", rule_command_,
                 "Also judge a shell command that reads trace CSV and writes attribution CSV");
    options.text("--subject", "LIB", subject_path_, "Test this recorder and not the built-in one");
  }

  ExitStatus run() override {
    text_ = read_file(path_, sim::kScenarioBytesMax);
    sim::Scenario scenario = sim::parse_scenario(text_, input_name(path_));
    if (!server_.empty()) {
      scenario.settings.server_version = server_ == "15" ? 15 : 18;
      for (sim::Scenario& variant : scenario.variants) {
        variant.settings.server_version = scenario.settings.server_version;
      }
    }
    check_options(scenario);
    const waitlab_subject& subject = sim::load_subject(subject_path_);
    if (scenario.is_workload()) return run_variants(scenario, subject);
    if (!subject_path_.empty()) {
      // Someone else's code may crash or hang, so it is tried out of harm's way first.
      const std::optional<sim::Violation> fatal =
          sim::run_isolated([&] { sim::simulate(scenario, {.subject = &subject, .seed = seed_}); });
      if (fatal) {
        print_fatal_failure(*fatal, format_ == "json");
        return ExitStatus::kCheckFailed;
      }
    }
    return report_on(scenario, simulate(scenario, subject));
  }

 private:
  void check_options(const sim::Scenario& scenario) const {
    if (update_ && path_ == "-") throw InputError("--update needs a file, not standard input");
    if (paths_.standard_output_count() > 1) {
      throw InputError("only one of --trace, --html and --perfetto can go to standard output");
    }
    for (const std::string& output : {paths_.trace, paths_.html, paths_.perfetto}) {
      refuse_to_overwrite(output, {path_});
    }
    if (scenario.is_workload() && (update_ || show_steps_)) {
      throw InputError(input_name(path_), 0, "--update and --steps are not for a workload");
    }
    if (!scenario.is_workload() && (explains_ || !variant_names_.empty())) {
      throw InputError(input_name(path_), 0, "--variant and --explain are only for a workload");
    }
  }

  // Without folders, because a page may be passed on.
  [[nodiscard]] std::string title() const {
    const std::string name = input_name(path_);
    return name.substr(name.rfind('/') + 1);
  }

  [[nodiscard]] ExitStatus run_variants(const sim::Scenario& workload,
                                        const waitlab_subject& subject) const {
    const sim::Words names = sim::split(variant_names_, ",");
    const std::vector<sim::Scenario> variants =
        choose_variants(workload, {names.begin(), names.end()});
    if (explains_ && (variants.size() != 1 || format_ == "json")) {
      throw InputError("--explain prints text, for one variant; --variant chooses it");
    }
    for (sim::Scenario trial : variants) {
      if (subject_path_.empty()) break;
      // The whole run would take long enough to be mistaken for a hang.
      constexpr int64_t kTrialNs = 100'000'000;
      trial.settings.run_for = sim::Duration::of(std::min(trial.settings.run_for.min_ns, kTrialNs));
      const std::optional<sim::Violation> fatal =
          sim::run_isolated([&] { const sim::WorkloadRun run(trial, subject, seed_); });
      if (!fatal) continue;
      print_fatal_failure(*fatal, format_ == "json");
      return ExitStatus::kCheckFailed;
    }
    return run_workload(variants, {.subject = subject,
                                   .seed = seed_,
                                   .file_name = input_name(path_),
                                   .title = title(),
                                   .rule_command = rule_command_,
                                   .as_json = format_ == "json",
                                   .explains = explains_,
                                   .paths = paths_});
  }

  [[nodiscard]] sim::Run simulate(const sim::Scenario& scenario,
                                  const waitlab_subject& subject) const {
    try {
      return sim::simulate(scenario, {.subject = &subject,
                                      .seed = seed_,
                                      .keep_notes = true,
                                      .keep_account = show_steps_ || !scenario.schedule.empty()});
    } catch (const InputError& error) {
      throw InputError(input_name(path_), 0, error.what());
    }
  }

  [[nodiscard]] ExitStatus report_on(const sim::Scenario& scenario, const sim::Run& run) const {
    const sim::Judge judge(scenario, run);
    const sim::OwnerNames names(scenario, run, judge);
    RunReport report = {.scenario = scenario,
                        .run = run,
                        .judge = judge,
                        .names = names,
                        .expectations = sim::check_expectations(scenario, run, judge),
                        .violation = sim::check_run(scenario, run).violation};
    judge_rules(report, rule_command_);
    const auto all_hold = [&] {
      return std::all_of(report.expectations.begin(), report.expectations.end(),
                         [](const sim::ExpectationResult& it) { return it.holds(); });
    };
    if (update_ && !all_hold()) {
      write_file_atomically(path_, sim::rewrite_expectations(text_, report.expectations));
      for (sim::ExpectationResult& result : report.expectations) result.expected = result.actual;
    }
    write_trace(paths_, judge.trace());
    write_run_pictures(paths_, report, title());
    if (paths_.standard_output_count() == 0) print(report);
    return all_hold() && !report.violation ? ExitStatus::kSuccess : ExitStatus::kCheckFailed;
  }

  void print(const RunReport& report) const {
    if (format_ == "json") return print_run_json(report);
    print_timeline(report, line_limit_ == 0 ? SIZE_MAX : line_limit_, std::cout);
    if (!report.run.account.empty()) print_account(report, std::cout);
    print_run_summary(report, std::cout);
  }

  std::string path_;
  std::string text_;
  uint64_t seed_ = 0;
  std::string server_;
  OutputPaths paths_;
  std::string variant_names_;
  bool explains_ = false;
  std::string format_ = "text";
  uint64_t line_limit_ = 100;
  bool show_steps_ = false;
  bool update_ = false;
  std::string rule_command_;
  std::string subject_path_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace waitlab::cli
