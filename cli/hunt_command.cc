#include <waitlab/subject.h>

#include "cli/campaign_flags.h"
#include "report/campaign_reports.h"
#include "sim/conform/extension_rule.h"
#include "sim/scenario/generate.h"
#include "sim/search/outside_rule.h"

namespace waitlab::cli {
namespace {

struct HuntFlags {
  std::string rule;
  std::string rule_command;
  int rule_seconds = sim::kRuleSecondsDefault;
  CampaignFlags campaign;
  HostFlags host;
  std::optional<uint32_t> length;
  std::string format;
};

sim::NamedRule chosen_rule(const HuntFlags& flags, sim::live::LiveHost* server) {
  if (server == nullptr && flags.rule.empty())
    return sim::outside_rule(flags.rule_command, flags.rule_seconds);
  if (server == nullptr) return flags.rule == "exact" ? sim::exact_rule() : sim::reference_rule();
  if (!sim::has_attribution_function(*server)) {
    throw InputError("hunt judges an extension's pg_wait_event_trace_by_statement(), but " +
                     in_quotes(server->extension().name) + " has none");
  }
  return sim::extension_rule(*server);
}

ExitStatus hunt(const HuntFlags& flags) {
  if (flags.host.is_live() && (flags.rule == "exact" || !flags.rule_command.empty())) {
    throw InputError("with --extension, the rule is the extension's own");
  }
  if (!flags.host.is_live() && flags.rule.empty() == flags.rule_command.empty()) {
    throw InputError("give either --rule or --rule-command");
  }
  const std::unique_ptr<sim::Host> host = flags.host.make_host();
  const uint32_t needed = flags.rule == "exact" ? WAITLAB_HAS_SCOPES : WAITLAB_HAS_MARKERS;
  if (!flags.host.is_live() && (host->features() & needed) == 0) {
    throw InputError(flags.rule == "exact"
                         ? "the exact rule needs scopes, which this subject does not write"
                         : "a rule needs markers, which this subject does not write");
  }
  auto* server = dynamic_cast<sim::live::LiveHost*>(host.get());
  const sim::NamedRule rule = chosen_rule(flags, server);
  sim::Campaign campaign =
      flags.campaign.start(rule.standard == sim::Standard::kByAnswer ? 2'000 : 100'000);
  if (flags.length) campaign.last = campaign.first + sim::exchange_count(*flags.length) - 1;
  const auto exchange_for = [&](uint64_t seed) {
    sim::Choices choices(seed);
    sim::Scenario exchange =
        flags.length ? sim::nth_exchange(seed - campaign.first) : sim::generate_exchange(choices);
    if (server != nullptr) exchange.settings.server_version = server->modelled_version();
    return sim::Exchange{std::move(exchange), ~seed};
  };
  const report::HuntReport found = {
      sim::hunt(campaign, server != nullptr ? server->model() : *host, rule, exchange_for),
      sim::is_interrupted()};
  clear_progress();
  flags.format == "json" ? print_json(found, std::cout) : print_text(found, std::cout);
  // Another rule's mistakes are findings. The exact rule promises to have none.
  const bool failed = found.subject_died || (flags.rule == "exact" && !found.kinds.empty());
  return failed ? ExitStatus::kCheckFailed : ExitStatus::kSuccess;
}

}  // namespace

Action hunt_command(CLI::App& app) {
  app.description("Find the distinct ways in which an attribution rule is wrong");
  app.footer(
      "waitlab hunt --rule reference --time 30s\n"
      "waitlab hunt --rule exact --exhaustive 4\n"
      "waitlab hunt --rule-command ./my_rule.sh --seeds 1..2000");
  const auto flags = std::make_shared<HuntFlags>();
  app.add_option("--rule", flags->rule, "The rule to judge")
      ->transform(one_of({"reference", "exact"}));
  app.add_option("--rule-command", flags->rule_command,
                 "Or a shell command that reads trace CSV and writes attribution CSV")
      ->type_name("COMMAND");
  app.add_option("--rule-seconds", flags->rule_seconds, "How long one run of that command may take")
      ->transform(whole_number(1, 86'400));
  flags->campaign.declare(app);
  app.add_option("--exhaustive", flags->length,
                 "In place of seeds, every exchange of up to N messages from an alphabet of 16")
      ->transform(whole_number(1, 8));
  add_format(app, flags->format);
  flags->host.declare(app);
  return [flags] { return hunt(*flags); };
}

}  // namespace waitlab::cli
