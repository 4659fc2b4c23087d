#include <sched.h>

#include <filesystem>

#include "cli/campaign_limits.h"
#include "report/campaign_reports.h"
#include "report/text.h"
#include "sim/campaign/reproduce.h"
#include "sim/campaign/shrink.h"
#include "sim/scenario/parse.h"
#include "sim/subject/loader.h"

namespace waitlab::cli {
namespace {

// In the order of sim::Search.
const std::vector<std::string> kStrategyNames = {"mixed", "random", "pct", "exhaustive"};

struct ExploreFlags {
  std::string path;
  CampaignLimits limits;
  std::optional<uint32_t> job_count;
  std::string strategy = "mixed";
  uint32_t preemptions_max = 2;
  uint32_t stale_loads_max = 1;
  std::string focus = "run";
  uint32_t failures_max = 1;
  std::string folder = "waitlab-failures";
  bool no_shrink = false;
  std::string format;
  std::string subject;

  [[nodiscard]] std::string subject_option() const {
    return subject.empty() ? "" : " --subject " + shell_word(subject);
  }
};

uint32_t usable_core_count() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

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
  return command + flags.subject_option();
}

// Repeats, shrinks and saves the failure of one seed.
report::SearchFailure examine_seed(const ExploreFlags& flags, const sim::TrialOptions& trial,
                                   uint64_t seed) {
  report::SearchFailure found = {
      seed,
      command_for_seed(flags, seed),
      {"repeatable", "the failure did not repeat; does the subject keep mutable globals?"}};
  std::optional<sim::Failure> failure = sim::reproduce_trial(sim::Choices(seed), trial);
  try {
    // Either the scenario cannot be run at all, which this throws for, or the subject has state.
    if (!failure) sim::run_trial(sim::Choices(seed), trial);
  } catch (const InputError& error) {
    throw InputError(flags.path.empty() ? flags.subject : input_name(flags.path), 0, error.what());
  }
  (flags.format == "json" ? std::cerr : std::cout)
      << "seed " << seed << " fails; replay it with: " << report::printable(found.replay_command)
      << std::endl;
  if (!failure) return found;
  if (!flags.no_shrink) {
    failure = sim::shrink_failure(*failure, *trial.subject, CampaignLimits::is_interrupted);
  }
  found.violation = {std::string(failure->violation.name()), failure->violation.detail};
  found.scenario = sim::print_failure(*failure);
  if (flags.no_shrink) return found;

  found.file = absl::StrFormat("%s/%s-%d.scn", flags.folder, found.violation.invariant, seed);
  found.run_command = "waitlab run " + shell_word(found.file) + flags.subject_option();
  std::error_code ignored;  // Writing the file gives the better message.
  std::filesystem::create_directories(flags.folder, ignored);
  write_file(found.file, found.scenario);
  return found;
}

ExitStatus explore(ExploreFlags& flags) {
  sim::TrialOptions trial = {.subject = &sim::load_subject(flags.subject),
                             .focus = named<sim::Focus>(kFocusNames, flags.focus),
                             .search = named<sim::Search>(kStrategyNames, flags.strategy),
                             .bounds = {flags.preemptions_max, flags.stale_loads_max}};
  sim::Scenario scenario;
  if (!flags.path.empty()) {
    const std::string name = input_name(flags.path);
    scenario = sim::parse_scenario(read_file(flags.path, sim::kScenarioBytesMax), name);
    if (scenario.is_workload())
      throw InputError(name, 0, "a workload cannot be searched, only run");
    if (scenario.slot_count() > sim::kSearchThreadsMax) {
      throw InputError(name, 0, "a search takes at most 8 clients, processes and workers");
    }
    trial.scenario = &scenario;
  }
  // An exhaustive search of one file draws on no seed, so one is enough.
  const bool is_exhaustive = trial.search == sim::Search::kExhaustive;
  CampaignLimits& limits = flags.limits;
  limits.start(is_exhaustive ? 1 : 10'000);
  report::ExploreReport found = {
      .first_seed = limits.first_seed(),
      .is_exhaustive = is_exhaustive,
      .can_reach_all_probes = flags.path.empty() && flags.focus == "run" && flags.subject.empty()};
  const auto on_failure = [&](uint64_t seed) {
    limits.clear_progress();
    found.failures.push_back(examine_seed(flags, trial, seed));
    if (flags.format == "text") print_text(found.failures.back(), std::cout);
  };
  found.tally = sim::explore(
      {.trial = trial,
       .first_seed = limits.first_seed(),
       .last_seed = is_exhaustive && !flags.path.empty() ? limits.first_seed() : limits.last_seed(),
       .job_count = flags.job_count.value_or(usable_core_count()),
       .failures_max = flags.failures_max,
       .on_progress = [&](const auto& so_far) { return limits.go_on(so_far.seed_count, "run"); },
       .on_failure = on_failure});
  limits.clear_progress();
  found.interrupted = CampaignLimits::is_interrupted();
  flags.format == "json" ? print_json(found, std::cout) : print_text(found, std::cout);
  return found.failures.empty() ? ExitStatus::kSuccess : ExitStatus::kCheckFailed;
}

}  // namespace

Action explore_command(CLI::App& app) {
  app.description("Search schedules and faults for a broken invariant; shrink and save failures");
  app.footer(
      "waitlab explore --time 30s\n"
      "waitlab explore --seeds 1..1000000 --subject ./my_recorder.so\n"
      "waitlab explore corpus/search/ring.scn --strategy exhaustive --preemptions 1");
  const auto flags = std::make_shared<ExploreFlags>();
  app.add_option("SCENARIO", flags->path,
                 "Search this file's schedules (default: generate scenarios)");
  flags->limits.declare(app);
  app.add_option("--jobs", flags->job_count, "Worker processes (default: one for each core)")
      ->transform(whole_number(1, 1024));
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
  app.add_option("--out", flags->folder, "Where failures are saved")->type_name("FOLDER");
  app.add_flag("--no-shrink", flags->no_shrink, "Report failures as found, and save nothing");
  add_format(app, flags->format);
  add_subject(app, flags->subject);
  return [flags] { return explore(*flags); };
}

}  // namespace waitlab::cli
