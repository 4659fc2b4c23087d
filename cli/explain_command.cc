#include "cli/command.h"
#include "hooks/trace/duration.h"
#include "report/page/page.h"

namespace waitlab::cli {
namespace {

struct ExplainFlags {
  std::vector<std::string> paths;
  std::string over = "8ms";
  size_t slowest_count = 3;
  std::string format;
  std::string html;
  std::string perfetto;
};

// Only the pictures need every row in memory.
report::ExplainReport read_and_explain(const ExplainFlags& flags, int64_t over_ns) {
  if (!flags.html.empty() || !flags.perfetto.empty()) {
    return report::build_explain_report(read_traces(flags.paths), over_ns);
  }
  SpooledTrace trace;
  read_traces(flags.paths, trace);
  return report::build_brief_explain_report(
      trace, {.over_ns = over_ns,
              .slowest_count = flags.slowest_count,
              .steps_max = flags.format == "json" ? SIZE_MAX : report::kStepsShownMax});
}

ExitStatus explain(const ExplainFlags& flags) {
  const std::optional<int64_t> over_ns = parse_duration_ns(flags.over);
  if (!over_ns) {
    throw InputError("--over takes a duration in ns, us, ms or s, such as 8ms, not " +
                     in_quotes(flags.over));
  }
  check_outputs({{"--html", flags.html}, {"--perfetto", flags.perfetto}}, flags.paths);

  const report::Recording found = {read_and_explain(flags, *over_ns)};
  std::string title = input_title(flags.paths.front());
  if (flags.paths.size() > 1) title += " and " + std::to_string(flags.paths.size() - 1) + " more";
  write_file(flags.html, [&](std::ostream& out) { write_html(found, title, out); });
  write_file(flags.perfetto, [&](std::ostream& out) { write_perfetto(found, out); });
  if (flags.html == "-" || flags.perfetto == "-") return ExitStatus::kSuccess;
  flags.format == "json" ? print_json(found.explained, flags.slowest_count, std::cout)
                         : print_text(found.explained, flags.slowest_count, std::cout);
  return ExitStatus::kSuccess;
}

}  // namespace

Action explain_command(CLI::App& app) {
  app.description("Rebuild the requests in a trace and say what made the slow ones slow");
  app.footer(
      "waitlab explain trace.csv --over 8ms\n"
      "waitlab explain poll-*.csv.gz --html report.html");
  const auto flags = std::make_shared<ExplainFlags>();
  add_traces(app, flags->paths);
  app.add_option("--over", flags->over, "A request that takes longer is slow")
      ->type_name("DURATION");
  app.add_option("--slowest", flags->slowest_count, "Show the N slowest requests, wait by wait")
      ->transform(whole_number(0, UINT32_MAX));
  add_format(app, flags->format);
  add_pictures(app, flags->html, flags->perfetto);
  return [flags] { return explain(*flags); };
}

}  // namespace waitlab::cli
