#include <absl/strings/str_split.h>

#include "cli/failures.h"
#include "cli/foreign_code.h"
#include "hooks/trace/trace_writer.h"
#include "report/builders.h"
#include "report/page/page.h"
#include "sim/conform/extension_rule.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/print.h"

namespace waitlab::cli {
namespace {

struct RunFlags {
  std::string path;
  std::optional<uint32_t> server;
  std::string trace;
  std::string html;
  std::string perfetto;
  std::string variant_names;
  bool explains = false;
  std::string format;
  size_t line_limit = 100;
  bool updates = false;
  HostFlags host;
  report::RunRequest request;

  // How many of the three output files have this path.
  [[nodiscard]] int outputs_at(std::string_view it) const {
    return int{trace == it} + int{html == it} + int{perfetto == it};
  }
};

// A short scenario alone, or the chosen variants of a workload.
std::vector<sim::Scenario> scenarios_to_run(const sim::Scenario& scenario, const RunFlags& flags) {
  const std::string name = input_name(flags.path);
  if (flags.updates && flags.path == "-")
    throw InputError("--update needs a file, not standard input");
  check_outputs({{"--trace", flags.trace}, {"--html", flags.html}, {"--perfetto", flags.perfetto}},
                {flags.path});
  if (scenario.is_workload() && (flags.updates || flags.request.keeps_steps)) {
    throw InputError(name, 0, "--update and --steps are not for a workload");
  }
  if (!scenario.is_workload() && (flags.explains || !flags.variant_names.empty())) {
    throw InputError(name, 0, "--variant and --explain are only for a workload");
  }
  std::vector<sim::Scenario> chosen = report::choose_variants(
      scenario, absl::StrSplit(flags.variant_names, ',', absl::SkipEmpty()));
  if (flags.explains && (chosen.size() != 1 || flags.format == "json")) {
    throw InputError("--explain prints text, for one variant; --variant chooses it");
  }
  for (sim::Scenario& it : chosen) {
    it.settings.server_version = flags.server.value_or(it.settings.server_version);
  }
  return chosen;
}

void write_traces(const report::Recording& recording, const RunFlags& flags) {
  write_file(flags.trace,
             [&](std::ostream& out) { write_trace_csv(recording.explained.trace, out); });

  write_file(flags.perfetto, [&](std::ostream& out) { write_perfetto(recording, out); });
}

// If the real server finds nothing wrong with stated statements, the model's run of them is shown,
// for that has the truth to judge the extension's own attribution by.
report::RunReport run_on_server(sim::Scenario scenario, sim::live::LiveHost& server,
                                report::RunRequest request) {
  report::RunReport played = build_run_report(scenario, request);
  played.rules.clear();  // They judge the model's trace, which this run does not have.
  if (played.findings.failure() || !scenario.schedule.empty() || request.keeps_steps ||
      !sim::live::needs_staging(scenario) || !sim::has_attribution_function(server)) {
    return played;
  }
  const sim::NamedRule rule = sim::extension_rule(server);
  scenario.settings.server_version = server.modelled_version();
  request.host = &server.model();
  request.another_rule = &rule;
  report::RunReport judged = build_run_report(scenario, request);
  judged.findings = std::move(played.findings);
  judged.digest = played.digest;
  return judged;
}

ExitStatus show_run(const sim::Scenario& scenario, const std::string& text,
                    report::RunRequest request, const RunFlags& flags, const SecondLook& look) {
  auto* server = dynamic_cast<sim::live::LiveHost*>(request.host);
  report::RunReport found = server != nullptr ? run_on_server(scenario, *server, request)
                                              : build_run_report(scenario, request);
  found.notice = look.notice;
  if (found.updated_text) write_file(flags.path, *found.updated_text);
  write_traces(found.recording, flags);
  write_file(flags.html, [&](std::ostream& out) {
    const std::string title = input_title(flags.path);
    const std::string shown = found.updated_text.value_or(text);
    if (!found.findings.failure() || !found.steps.empty())
      return write_html(found, title, shown, out);
    // A failure's page has its steps, even if nobody asked for them.
    request.keeps_steps = true;
    write_html(build_run_report(scenario, request), title, shown, out);
  });
  if (flags.outputs_at("-") == 0) {
    const size_t line_limit = flags.line_limit == 0 ? SIZE_MAX : flags.line_limit;
    flags.format == "json" ? print_json(found, std::cout)
                           : print_text(found, line_limit, std::cout);
  }
  if (!found.unmet.empty() || found.findings.failure()) return ExitStatus::kCheckFailed;
  return look.is_of_another_subject ? ExitStatus::kIncomplete : ExitStatus::kSuccess;
}

ExitStatus show_workload(const report::WorkloadReport& found, const RunFlags& flags) {
  if (found.recording) write_traces(*found.recording, flags);
  write_file(flags.html,
             [&](std::ostream& out) { write_html(found, input_title(flags.path), out); });
  if (flags.outputs_at("-") == 0) {
    if (flags.explains) print_text(found.recording->explained, 3, std::cout);
    if (flags.explains) std::cout << '\n';
    flags.format == "json" ? print_json(found, std::cout) : print_text(found, std::cout);
  }
  return found.failed() ? ExitStatus::kCheckFailed : ExitStatus::kSuccess;
}

ExitStatus show_death(const report::DeathReport& found, const std::string& text,
                      const RunFlags& flags) {
  write_file(flags.html,
             [&](std::ostream& out) { write_html(found, input_title(flags.path), text, out); });
  if (flags.html != "-")
    flags.format == "json" ? print_json(found, std::cout) : print_text(found, std::cout);
  return ExitStatus::kCheckFailed;
}

ExitStatus run(const RunFlags& flags) {
  std::string text = read_file(flags.path, sim::kScenarioBytesMax);
  report::RunRequest request = flags.request;
  request.file_name = input_name(flags.path);
  const sim::Scenario written = sim::parse_scenario(text, request.file_name);
  auto scenarios = scenarios_to_run(written, flags);
  const bool is_under_gdb = flags.host.debugs() && !flags.host.is_live();
  if (is_under_gdb) go_under_debugger();
  const std::unique_ptr<sim::Host> host = flags.host.make_host();
  request.host = host.get();
  request.source_folders = flags.host.source_folders();
  request.keeps_recording = flags.explains || flags.outputs_at("") < 3;
  request.keeps_lanes = !flags.html.empty() || !flags.perfetto.empty();
  // A race may need no departure from the plain schedule, but only steps can show it.
  request.keeps_steps |= is_saved_failure(text) && sim::obstacle_to_search(scenarios[0]).empty();
  if (flags.updates) request.text_to_update = text;
  if (flags.server != written.settings.server_version) request.other_server = flags.server;

  const bool is_isolated = !flags.host.is_built_in() && !is_under_gdb;
  for (const sim::Scenario& scenario : scenarios) {
    const auto death = is_isolated ? try_in_isolation(scenario, request) : std::nullopt;
    if (death) return show_death(*death, text, flags);
  }
  const bool is_replay = !request.seed && !flags.server && !flags.host.debugs();
  const SecondLook look =
      is_replay ? look_again(scenarios[0], text, flags.host, *host) : SecondLook();
  if (look.scenario) {
    scenarios[0] = *look.scenario;
    text = sim::print_scenario(scenarios[0]);  // A page has the schedule of the steps beside it.
    if (auto death = try_in_isolation(scenarios[0], request)) {
      death->notice = look.notice;
      return show_death(*death, text, flags);
    }
    request.keeps_steps = true;
  }
  return scenarios[0].is_workload()
             ? show_workload(build_workload_report(scenarios, request), flags)
             : show_run(scenarios[0], text, request, flags, look);
}

}  // namespace

Action run_command(CLI::App& app) {
  app.description("Simulate a scenario, and show the truth beside each rule's answer");
  app.footer(
      "waitlab run corpus/ambiguities/a04-pipelined-parse.scn\n"
      "waitlab run my.scn --trace my.csv --format json\n"
      "waitlab run corpus/incidents/checkout.scn --variant baseline --html page.html\n"
      "waitlab run waitlab-failures/record-intact-17.scn --subject ./my_recorder.so");
  const auto flags = std::make_shared<RunFlags>();
  app.add_option("SCENARIO", flags->path, "A scenario file; - is standard input")->required();
  app.add_option("--seed", flags->request.seed,
                 "Decides every duration that is not fixed (default: the file's, or 0)")
      ->transform(whole_number(0, UINT64_MAX));
  app.add_option("--server", flags->server, "Model this version, whatever the file says")
      ->transform(server_version());
  app.add_option("--trace", flags->trace, "Also write what the rings hold")->type_name("OUT.csv");
  add_pictures(app, flags->html, flags->perfetto);
  app.add_option("--variant", flags->variant_names, "Run only these variants of a workload")
      ->type_name("NAME,...");
  app.add_flag("--explain", flags->explains, "Also show all that `explain` would, for one variant");
  add_format(app, flags->format);
  app.add_option("--lines", flags->line_limit, "Timeline lines per backend; 0 shows all")
      ->transform(whole_number(0, UINT32_MAX));
  app.add_flag("--steps", flags->request.keeps_steps,
               "Show every shared access, as for a file with a schedule");
  app.add_flag("--update", flags->updates,
               "Rewrite the file's failed expectations to what happened");
  app.add_option("--rule-command", flags->request.rule_command,
                 "Also judge a shell command that reads trace CSV and writes attribution CSV")
      ->type_name("COMMAND");
  flags->host.declare(app);
  flags->host.declare_debugger(app);
  return [flags] { return run(*flags); };
}

}  // namespace waitlab::cli
