#include <filesystem>

#include "cli/campaign_flags.h"
#include "report/builders.h"
#include "report/campaign_reports.h"
#include "report/page/page.h"
#include "report/text.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/spec.h"
#include "sim/search/shrink.h"

namespace waitlab::cli {
namespace {

// In the order of sim::Search.
const std::vector<std::string> kStrategyNames = {"mixed", "random", "pct", "exhaustive"};

struct ExploreFlags {
  std::string path;
  CampaignFlags campaign;
  std::string strategy = "mixed";
  uint32_t preemptions_max = 2;
  uint32_t stale_loads_max = 1;
  std::string focus = "run";
  uint32_t failures_max = 1;
  std::string folder = "waitlab-failures";
  bool no_shrink = false;
  std::string html;
  std::string format;
  std::vector<std::string> ignored;
  HostFlags host;
};

std::string command_for_seed(const ExploreFlags& flags, uint64_t seed) {
  std::string command = "waitlab explore";
  if (!flags.path.empty()) command += ' ' + shell_word(flags.path);
  command += absl::StrFormat(" --seeds %d..%d", seed, seed);
  if (flags.focus != "run") command += " --focus " + flags.focus;
  if (flags.strategy != "mixed") command += " --strategy " + flags.strategy;
  if (flags.strategy == "exhaustive") {
    command += absl::StrFormat(" --preemptions %d --stale-loads %d", flags.preemptions_max,
                               flags.stale_loads_max);
  }
  for (const std::string& property : flags.ignored) command += " --ignore " + property;
  return command + flags.host.words();
}

// A name that holds no other failure.
std::string file_for(const std::string& stem, const std::string& text) {
  for (int number = 1;; ++number) {
    std::string file = stem + (number == 1 ? "" : "-" + std::to_string(number)) + ".scn";
    if (!std::filesystem::is_regular_file(file) || read_file(file, SIZE_MAX) == text) return file;
  }
}

report::SearchFailure shrink_and_save(const ExploreFlags& flags, const sim::Campaign& campaign,
                                      sim::Host& host, uint64_t seed, sim::Failure failure) {
  report::SearchFailure found = {seed, command_for_seed(flags, seed), failure.violation};
  (flags.format == "json" ? std::cerr : std::cout)
      << "seed " << seed << " fails; replay it with: " << report::printable(found.replay_command)
      << std::endl;
  if (failure.scenario.actors.empty()) return found;
  if (!flags.no_shrink) failure = sim::shrink_failure(failure, host, campaign);
  clear_progress();
  found.violation = failure.violation;
  found.scenario = sim::print_failure(failure);
  if (flags.no_shrink) return found;

  found.file = file_for(absl::StrFormat("%s/%s-%d", flags.folder, found.violation.property, seed),
                        found.scenario);
  found.run_command = "waitlab run " + shell_word(found.file) + flags.host.words();
  std::error_code ignored;  // Writing the file gives the better message.
  std::filesystem::create_directories(flags.folder, ignored);
  write_file(found.file, found.scenario);
  return found;
}

// Plays the failure again, for its steps.
void draw_failure(const report::SearchFailure& failure, sim::Host& host, std::ostream& out) {
  const std::string title =
      failure.file.empty() ? "seed " + std::to_string(failure.seed) : input_title(failure.file);
  if (!failure.scenario.empty()) {
    const report::RunRequest request = {.file_name = title, .host = &host, .keeps_steps = true};
    const sim::Scenario scenario = sim::parse_scenario(failure.scenario, title);
    if (!try_in_isolation(scenario, request)) {
      const report::RunReport again = build_run_report(scenario, request);
      if (again.findings.failure()) return write_html(again, title, failure.scenario, out);
    }
  }
  report::write_html(failure.violation, title, failure.scenario, out);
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
  if (flags.html == "-")
    throw InputError("--html takes a file, as the report goes to standard output");
  check_outputs({{"--html", flags.html}}, {flags.path});
  const std::unique_ptr<sim::Host> host = flags.host.make_host();
  sim::TrialOptions trial = {
      .host = host.get(),
      .focus = named<sim::Focus>(kFocusNames, flags.focus),
      .search = named<sim::Search>(kStrategyNames, flags.strategy),
      .bounds = {flags.preemptions_max, flags.stale_loads_max},
      .counts = [&](const std::string& it) { return std::ranges::count(flags.ignored, it) == 0; }};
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
      found.failures.push_back(shrink_and_save(flags, campaign, *host, seed, failure));
      if (flags.format == "text") print_text(found.failures.back(), std::cout);
    });
  } catch (const InputError& error) {
    if (flags.path.empty() || !found.failures.empty()) throw;
    throw InputError(input_name(flags.path), 0, error.what());
  }
  clear_progress();
  if (live != nullptr) found.coverage = live->coverage();
  found.interrupted = sim::is_interrupted();
  flags.format == "json" ? print_json(found, std::cout) : print_text(found, std::cout);
  if (found.failures.empty()) return ExitStatus::kSuccess;
  write_file(flags.html, [&](std::ostream& out) { draw_failure(found.failures[0], *host, out); });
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
  app.add_option("--max-failures", flags->failures_max, "Stop after this many")
      ->transform(whole_number(1, 1000));
  std::vector<std::string> names;
  for (const sim::Property& property : sim::properties()) names.push_back(property.name);
  app.add_option("--ignore", flags->ignored, "Count violations of these properties, and search on")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(one_of(names).description("PROPERTY,..."));
  app.add_option("--out", flags->folder, "Where failures are saved")->type_name("FOLDER");
  app.add_flag("--no-shrink", flags->no_shrink, "Report failures as found, and save nothing");
  app.add_option("--html", flags->html, "Also write a page of the first failure, step by step")
      ->type_name("OUT");
  add_format(app, flags->format);
  flags->host.declare(app);
  return [flags] { return explore(*flags); };
}

}  // namespace waitlab::cli
