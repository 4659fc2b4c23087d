#include "cli/campaign_flags.h"
#include "hooks/trace/duration.h"
#include "report/text.h"
#include "sim/import/import.h"
#include "sim/import/selection.h"
#include "sim/scenario/parse.h"

namespace waitlab::cli {
namespace {

struct ImportFlags {
  std::vector<std::string> paths;
  std::vector<int32_t> pids;
  std::string from;
  std::string to;
  std::string over;
  bool checks = false;
};

std::optional<int64_t> optional_duration(const std::string& flag, const std::string& text) {
  if (text.empty()) return std::nullopt;
  const std::optional<int64_t> ns = text == "0" ? 0 : parse_duration_ns(text);
  if (ns && *ns >= 0) return ns;
  throw InputError(flag + ": " + in_quotes(text) + " is not a duration such as 8ms");
}

ExitStatus import_scenario(const ImportFlags& flags) {
  const sim::import::Selection selection = {flags.pids, optional_duration("--from", flags.from),
                                            optional_duration("--to", flags.to),
                                            optional_duration("--over", flags.over)};
  Trace trace = read_traces(flags.paths);
  sim::import::Imported imported;
  std::string text;
  try {
    trace = sim::import::select(std::move(trace), selection);
    imported = sim::import::import_trace(trace);
    text = print_imported(imported, trace);
  } catch (const InputError& error) {
    throw InputError(input_name(flags.paths[0]), 0, error.what());
  }
  std::cout << text;
  if (!flags.checks) return ExitStatus::kSuccess;

  // It is the text that others will play.
  sim::Scenario parsed = sim::parse_scenario(text, "the imported scenario");
  for (uint32_t& event : imported.events) {
    if (event != 0) event = parsed.events.code_of(imported.scenario.events.label_of(event));
  }
  imported.scenario = std::move(parsed);
  const sim::import::Fidelity found =
      compare_with_original(imported, trace, *HostFlags().make_host());
  for (const std::string& difference : found.differences)
    std::cerr << "differs: " << difference << '\n';
  if (!found.differences.empty()) return ExitStatus::kCheckFailed;
  if (found.wait_count != 0) {
    std::cerr << "the scenario plays " << report::count_of(found.wait_count, "wait")
              << (trace.has_scopes() ? " with the same owners, scopes and links\n"
                                     : " under the same query ids\n");
  } else {
    std::cerr << "not checked: the scenario has none of the trace's waits\n";
  }
  if (found.ownerless_count != 0) {
    std::cerr << "not checked: the owner or query id of "
              << report::count_of(found.ownerless_count, "wait") << ", as the trace lacks it\n";
  }
  if (found.left_out_count != 0) {
    std::cerr << "not checked: " << report::count_of(found.left_out_count, "wait")
              << " that the scenario leaves out\n";
  }
  return ExitStatus::kSuccess;
}

}  // namespace

Action import_command(CLI::App& app) {
  app.description("Print a scenario that plays a trace");
  app.footer(
      "waitlab import trace.csv --check > trace.scn\n"
      "waitlab import incident.csv.gz --pid 13811 --over 8ms");
  const auto flags = std::make_shared<ImportFlags>();
  add_traces(app, flags->paths);
  app.add_option("--pid", flags->pids, "Only this backend; give it again for more")
      ->transform(whole_number(0, INT32_MAX))
      ->allow_extra_args(false)
      ->default_str("");
  app.add_option("--from", flags->from,
                 "Only requests that begin this long into the trace, or later")
      ->type_name("TIME");
  app.add_option("--to", flags->to, "Only requests that begin no later than this")
      ->type_name("TIME");
  app.add_option("--over", flags->over, "Only requests that took longer than this")
      ->type_name("TIME");
  app.add_flag("--check", flags->checks,
               "Also play the scenario, and compare its trace with this one");
  return [flags] { return import_scenario(*flags); };
}

}  // namespace waitlab::cli
