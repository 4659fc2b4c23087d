#include "cli/command.h"
#include "report/attribute_report.h"

namespace waitlab::cli {
namespace {

struct AttributeFlags {
  std::vector<std::string> paths;
  std::string rule;
  std::string format;
  size_t top = 30;
};

ExitStatus attribute(const AttributeFlags& flags) {
  SpooledTrace trace;
  read_traces(flags.paths, trace);
  std::optional<AttributionRule> rule;
  if (flags.rule == "reference") rule = AttributionRule::kReference;
  if (flags.rule == "exact") rule = AttributionRule::kExact;
  if (flags.rule == "exact" && !trace.empty() && best_rule_for(trace) != rule) {
    throw InputError(input_name(flags.paths.front()), 0,
                     "the exact rule needs the scope and link columns, which waitlab's recorder "
                     "writes and the reference patch does not; use --rule reference");
  }
  if (flags.format == "csv") {
    report::print_charges_csv(trace, rule ? *rule : best_rule_for(trace), std::cout);
    return ExitStatus::kSuccess;
  }
  const report::AttributeReport found = report::build_attribute_report(trace, rule);
  flags.format == "json" ? print_json(found, std::cout)
                         : print_text(found, flags.top == 0 ? SIZE_MAX : flags.top, std::cout);
  return ExitStatus::kSuccess;
}

}  // namespace

Action attribute_command(CLI::App& app) {
  app.description("Charge the waits in a trace to statements");
  app.footer(
      "waitlab attribute trace.csv\n"
      "waitlab attribute poll-*.csv.gz --rule reference --format csv");
  const auto flags = std::make_shared<AttributeFlags>();
  add_traces(app, flags->paths);
  app.add_option("--rule", flags->rule, "The rule (default: exact if the trace has its markers)")
      ->transform(one_of({"reference", "exact"}));
  add_format(app, flags->format, /*has_csv=*/true);
  app.add_option("--top", flags->top, "As text, show the N longest of each list; 0 shows all")
      ->transform(whole_number(0, UINT32_MAX));
  return [flags] { return attribute(*flags); };
}

}  // namespace waitlab::cli
