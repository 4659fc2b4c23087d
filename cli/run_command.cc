#include <iostream>
#include <sstream>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/run_report.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_writer.h"
#include "sim/campaign/isolation.h"
#include "sim/campaign/outside_rule.h"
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
                "waitlab run waitlab-failures/record-intact-17.scn --subject ./my_recorder.so"};
  }

  void declare(Options& options) override {
    options.text("SCENARIO", "", path_, "A scenario file; - is standard input");
    options.require("SCENARIO");
    options.number("--seed", 0, UINT64_MAX, seed_, "Decides every duration that is not fixed");
    options.choice("--server", {"15", "18"}, server_, "Model this version, whatever the file says");
    options.text("--trace", "OUT.csv", trace_path_, "Also write what the rings hold");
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
    if (!server_.empty()) scenario.settings.server_version = server_ == "15" ? 15 : 18;
    if (update_ && path_ == "-") throw InputError("--update needs a file, not standard input");
    if (!trace_path_.empty()) refuse_to_overwrite(trace_path_, {path_});
    const waitlab_subject& subject = sim::load_subject(subject_path_);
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
    if (judge.can_judge() && run.history.requests.size() > sim::kFirstRequest) {
      std::vector<sim::NamedRule> rules = {sim::reference_rule()};
      if ((run.features & WAITLAB_HAS_SCOPES) != 0) rules.push_back(sim::exact_rule());
      if (!rule_command_.empty()) rules.push_back(sim::outside_rule(rule_command_));
      for (const sim::NamedRule& rule : rules)
        report.rules.push_back({rule.name, judge.judge(rule)});
    }
    const auto all_hold = [&] {
      return std::all_of(report.expectations.begin(), report.expectations.end(),
                         [](const sim::ExpectationResult& it) { return it.holds(); });
    };
    if (update_ && !all_hold()) {
      write_file_atomically(path_, sim::rewrite_expectations(text_, report.expectations));
      for (sim::ExpectationResult& result : report.expectations) result.expected = result.actual;
    }
    if (!trace_path_.empty()) {
      std::ostringstream csv;
      write_trace_csv(judge.trace(), csv);
      write_file_atomically(trace_path_, csv.str());
    }
    if (trace_path_ != "-") print(report);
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
  std::string trace_path_;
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
