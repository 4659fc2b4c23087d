#include "cli/campaign_flags.h"
#include "report/campaign_reports.h"
#include "sim/scenario/generate.h"
#include "sim/search/outside_rule.h"

namespace waitlab::cli {
namespace {

struct HuntFlags {
  std::string rule;
  std::string rule_command;
  CampaignFlags campaign;
  HostFlags host;
  std::optional<uint32_t> length;
  std::string format;
};

ExitStatus hunt(const HuntFlags& flags) {
  if (flags.rule.empty() == flags.rule_command.empty()) {
    throw InputError("give either --rule or --rule-command");
  }
  sim::Campaign campaign = flags.campaign.start(flags.rule.empty() ? 2'000 : 100'000);
  if (flags.length) campaign.last = campaign.first + sim::exchange_count(*flags.length) - 1;
  const auto exchange_for = [&](uint64_t seed) {
    sim::Choices choices(seed);
    return sim::Exchange{
        flags.length ? sim::nth_exchange(seed - campaign.first) : sim::generate_exchange(choices),
        ~seed};
  };
  const sim::NamedRule rule = flags.rule.empty()      ? sim::outside_rule(flags.rule_command)
                              : flags.rule == "exact" ? sim::exact_rule()
                                                      : sim::reference_rule();
  const report::HuntReport found = {
      sim::hunt(campaign, *flags.host.make_host(), rule, exchange_for), sim::is_interrupted()};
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
  flags->campaign.declare(app);
  app.add_option("--exhaustive", flags->length,
                 "In place of seeds, every exchange of up to N messages from an alphabet of 16")
      ->transform(whole_number(1, 8));
  add_format(app, flags->format);
  flags->host.declare(app);
  return [flags] { return hunt(*flags); };
}

}  // namespace waitlab::cli
