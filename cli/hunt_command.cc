#include "cli/campaign_limits.h"
#include "report/campaign_reports.h"
#include "sim/campaign/outside_rule.h"
#include "sim/scenario/generate.h"
#include "sim/subject/loader.h"

namespace waitlab::cli {
namespace {

struct HuntFlags {
  std::string rule;
  std::string rule_command;
  CampaignLimits limits;
  std::optional<uint32_t> length;
  std::string format;
};

ExitStatus hunt(HuntFlags& flags) {
  if (flags.rule.empty() == flags.rule_command.empty()) {
    throw InputError("give either --rule or --rule-command");
  }
  CampaignLimits& limits = flags.limits;
  limits.start(flags.rule.empty() ? 2'000 : 100'000);
  sim::Hunter hunter(flags.rule.empty()      ? sim::outside_rule(flags.rule_command)
                     : flags.rule == "exact" ? sim::exact_rule()
                                             : sim::reference_rule(),
                     sim::load_subject(""));
  const uint64_t total = flags.length ? sim::exchange_count(*flags.length)
                                      : limits.last_seed() - limits.first_seed() + 1;
  uint64_t count = 0;
  for (; count < total && limits.go_on(count, "exchange"); ++count) {
    const uint64_t seed = limits.first_seed() + count;
    sim::Choices choices(seed);
    hunter.examine(flags.length ? sim::nth_exchange(count) : sim::generate_exchange(choices),
                   ~seed);
  }
  limits.clear_progress();

  std::vector<sim::MistakeClass> kinds = hunter.finish();
  const report::HuntReport found = {count, hunter.wait_count(), hunter.wrong_ns(),
                                    hunter.unknown_ns(), kinds};
  flags.format == "json" ? print_json(found, std::cout) : print_text(found, std::cout);
  // Another rule's mistakes are findings. The exact rule promises to have none.
  return flags.rule == "exact" && !kinds.empty() ? ExitStatus::kCheckFailed : ExitStatus::kSuccess;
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
  flags->limits.declare(app);
  app.add_option("--exhaustive", flags->length,
                 "In place of seeds, every exchange of up to N messages from an alphabet of 16")
      ->transform(whole_number(1, 8));
  add_format(app, flags->format);
  return [flags] { return hunt(*flags); };
}

}  // namespace waitlab::cli
