#include "cli/failures.h"
#include "report/text.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/spec.h"

namespace waitlab::cli {
namespace {

// In the order of sim::Search.
const std::vector<std::string> kStrategyNames = {"mixed", "random", "pct", "exhaustive", "guided"};

struct ExploreFlags {
  std::string path;
  CampaignFlags campaign;
  std::string strategy = "mixed";
  uint32_t preemptions_max = 2;
  uint32_t stale_loads_max = 1;
  std::string focus = "run";
  uint32_t failures_max = 1;
  FailureFlags failures;
  std::string format;
  HostFlags host;
};

std::string command_for_seed(const ExploreFlags& flags, uint64_t first_seed, uint64_t seed) {
  std::string command = "waitlab explore";
  if (!flags.path.empty()) command += ' ' + shell_word(flags.path);
  // A guided seed is bred from those before it.
  command +=
      absl::StrFormat(" --seeds %d..%d", flags.strategy == "guided" ? first_seed : seed, seed);
  if (flags.strategy == "guided" && flags.failures_max != 1)
    command += absl::StrFormat(" --max-failures %d", flags.failures_max);
  if (flags.focus != "run") command += " --focus " + flags.focus;
  if (flags.strategy != "mixed") command += " --strategy " + flags.strategy;
  if (flags.strategy == "exhaustive") {
    command += absl::StrFormat(" --preemptions %d --stale-loads %d", flags.preemptions_max,
                               flags.stale_loads_max);
  }
  return command + flags.failures.words() + flags.host.words();
}

report::SearchFailure take_failure(const ExploreFlags& flags, const sim::Campaign& campaign,
                                   sim::Host& host, uint64_t seed, const sim::Failure& failure) {
  const std::string command = command_for_seed(flags, campaign.first, seed);
  (flags.format == "json" ? std::cerr : std::cout)
      << "seed " << seed << " fails; replay it with: " << report::printable(command) << std::endl;
  report::SearchFailure found =
      flags.failures.shrink_and_save(failure, std::to_string(seed), flags.host, host, campaign);
  found.seed = seed;
  found.replay_command = command;
  return found;
}

std::vector<sim::Scenario> read_spec(const std::string& path) {
  std::vector<sim::Scenario> scenarios;
  for (const std::string& text :
       sim::scenarios_of_spec(read_file(path, sim::kScenarioBytesMax), path)) {
    scenarios.push_back(sim::parse_scenario(text, path));
  }
  return scenarios;
}

ExitStatus explore(const ExploreFlags& flags) {
  const std::unique_ptr<sim::Host> host = flags.host.make_host();
  sim::TrialOptions trial = {.host = host.get(),
                             .focus = named<sim::Focus>(kFocusNames, flags.focus),
                             .search = named<sim::Search>(kStrategyNames, flags.strategy),
                             .bounds = {flags.preemptions_max, flags.stale_loads_max},
                             .counts = flags.failures.counts({flags.path})};
  sim::Scenario scenario;
  auto* const live = dynamic_cast<sim::live::LiveHost*>(host.get());
  if (flags.path.ends_with(".spec")) {
    if (live == nullptr) throw InputError(flags.path, 0, "an isolation spec needs --extension");
    live->generate_only(read_spec(flags.path));
  } else if (!flags.path.empty()) {
    const std::string name = input_name(flags.path);
    scenario = sim::parse_scenario(read_file(flags.path, sim::kScenarioBytesMax), name);
    if (const std::string why = sim::obstacle_to_search(scenario); !why.empty())
      throw InputError(name, 0, why);
    trial.scenario = &scenario;
    trial.draws_seed = true;
  } else if (live != nullptr) {
    live->surface();
  }
  const bool is_exhaustive = trial.search == sim::Search::kExhaustive;
  sim::Campaign campaign = flags.campaign.start(is_exhaustive ? 1 : host->is_slow() ? 500 : 10'000);
  campaign.failures_max = flags.failures_max;
  // An exhaustive search of one file has no other seed to try.
  if (is_exhaustive && trial.scenario != nullptr)
    campaign.last = campaign.first, trial.draws_seed = false;
  report::ExploreReport found = {.first_seed = campaign.first,
                                 .is_exhaustive = is_exhaustive,
                                 .can_reach_all_probes = flags.path.empty() &&
                                                         flags.focus == "run" &&
                                                         flags.host.is_built_in()};
  try {
    found.tally = sim::explore(campaign, trial, [&](uint64_t seed, const sim::Failure& failure) {
      clear_progress();
      found.failures.push_back(take_failure(flags, campaign, *host, seed, failure));
      if (flags.format == "text") print_text(found.failures.back(), std::cout);
    });
  } catch (const InputError& error) {
    if (flags.path.empty() || !found.failures.empty()) throw;
    throw InputError(input_name(flags.path), 0, error.what());
  }
  clear_progress();
  if (live != nullptr) found.coverage = live->coverage();
  found.interrupted = sim::is_interrupted() || found.shortfall() != nullptr;
  flags.format == "json" ? print_json(found, std::cout) : print_text(found, std::cout);
  if (found.shortfall() != nullptr) return ExitStatus::kIncomplete;
  if (found.failures.empty()) return ExitStatus::kSuccess;
  flags.failures.draw(found.failures[0], flags.host, *host);
  return ExitStatus::kCheckFailed;
}

}  // namespace

Action explore_command(CLI::App& app) {
  app.description("Search schedules and faults for a violated property; shrink and save failures");
  app.footer(
      "waitlab explore --time 30s\n"
      "waitlab explore --extension ~/src/my_extension --time 30s\n"
      "waitlab explore --seeds 1..1000000 --subject ./my_recorder.so\n"
      "waitlab explore corpus/search/ring.scn --strategy exhaustive --preemptions 1");
  const auto flags = std::make_shared<ExploreFlags>();
  app.add_option(
      "SCENARIO", flags->path,
      "Search the schedules of this scenario, or isolation .spec (default: generate scenarios)");
  flags->campaign.declare(app);
  app.add_option("--strategy", flags->strategy, "How to choose schedules")
      ->transform(one_of(kStrategyNames));
  app.add_option("--preemptions", flags->preemptions_max, "The exhaustive search's bound on these")
      ->transform(whole_number(0, 100));
  app.add_option("--stale-loads", flags->stale_loads_max, "And on these")
      ->transform(whole_number(0, 1000));
  app.add_option("--focus", flags->focus, "Generate only this kind of scenario; run is all")
      ->transform(one_of(kFocusNames));
  app.add_option("--max-failures", flags->failures_max,
                 "Stop after this many with different causes")
      ->transform(whole_number(1, 1000));
  flags->failures.declare(app);
  add_format(app, flags->format);
  flags->host.declare(app);
  return [flags] { return explore(*flags); };
}

}  // namespace waitlab::cli
