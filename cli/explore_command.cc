#include <absl/strings/str_format.h>
#include <sched.h>

#include <filesystem>

#include "cli/campaign_limits.h"
#include "cli/files.h"
#include "cli/focus_names.h"
#include "cli/json.h"
#include "cli/run_report.h"
#include "cli/table.h"
#include "hooks/trace/input_error.h"
#include "sim/campaign/explore.h"
#include "sim/campaign/reproduce.h"
#include "sim/campaign/shrink.h"
#include "sim/scenario/grammar.h"
#include "sim/scenario/parse.h"
#include "sim/subject/loader.h"

namespace waitlab::cli {
namespace {

uint32_t usable_core_count() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

class ExploreCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {
        .name = "explore",
        .summary = "Search schedules and faults for a broken invariant; shrink and save failures",
        .examples =
            "waitlab explore --time 30s\n"
            "waitlab explore --seeds 1..1000000 --subject ./my_recorder.so\n"
            "waitlab explore corpus/search/ring.scn --strategy exhaustive --preemptions 1"};
  }

  void declare(Options& options) override {
    options.text("SCENARIO", "", path_,
                 "Search this file's schedules (default: generate scenarios)");
    limits_.declare(options);
    options.number("--jobs", 1, 1024, job_count_, "Worker processes (default: one for each core)");
    options.choice("--strategy", {"mixed", "random", "pct", "exhaustive"}, strategy_,
                   "How to choose schedules");
    options.number("--preemptions", 0, 100, preemptions_max_,
                   "The exhaustive search's bound on these");
    options.number("--stale-loads", 0, 1000, stale_loads_max_, "And on these");
    options.choice("--focus", focus_names(), focus_,
                   "Generate only this kind of scenario; run is all");
    options.number("--max-failures", 1, 1000, failures_max_, "Stop after this many");
    options.text("--out", "FOLDER", folder_, "Where failures are saved");
    options.flag("--no-shrink", no_shrink_, "Report failures as found, and save nothing");
    options.choice("--format", {"text", "json"}, format_, "The form of the output");
    options.text("--subject", "LIB", subject_path_, "Test this recorder and not the built-in one");
  }

  ExitStatus run() override {
    trial_ = {.subject = &sim::load_subject(subject_path_),
              .focus = focus_named(focus_),
              .search = strategy_ == "mixed"    ? sim::Search::kMixed
                        : strategy_ == "random" ? sim::Search::kRandom
                        : strategy_ == "pct"    ? sim::Search::kPct
                                                : sim::Search::kExhaustive,
              .bounds = {static_cast<uint32_t>(preemptions_max_),
                         static_cast<uint32_t>(stale_loads_max_)}};
    if (!path_.empty()) {
      scenario_ = sim::parse_scenario(read_file(path_, sim::kScenarioBytesMax), input_name(path_));
      if (scenario_.is_workload()) {
        throw InputError(input_name(path_), 0, "a workload cannot be searched, only run");
      }
      trial_.scenario = &scenario_;
      if (scenario_.slot_count() > sim::kSearchThreadsMax) {
        throw InputError(input_name(path_), 0,
                         "a search takes at most 8 clients, processes and workers");
      }
    }
    // An exhaustive search of one file draws on no seed, so one is enough.
    const bool is_exhaustive = trial_.search == sim::Search::kExhaustive;
    limits_.start(is_exhaustive ? 1 : 10'000);
    const sim::ExploreTally tally = sim::explore({
        .trial = trial_,
        .first_seed = limits_.first_seed(),
        .last_seed = is_exhaustive && !path_.empty() ? limits_.first_seed() : limits_.last_seed(),
        .job_count = job_count_ != 0 ? static_cast<uint32_t>(job_count_) : usable_core_count(),
        .failures_max = static_cast<uint32_t>(failures_max_),
        .on_progress =
            [&](const sim::ExploreTally& so_far) {
              return limits_.go_on(so_far.seed_count, "run");
            },
        .on_failure = [&](uint64_t seed) { handle_failure(seed); },
    });
    limits_.clear_progress();
    format_ == "json" ? print_as_json(tally) : print_as_text(tally);
    return failures_.empty() ? ExitStatus::kSuccess : ExitStatus::kCheckFailed;
  }

 private:
  [[nodiscard]] std::string subject_option() const {
    return subject_path_.empty() ? "" : " --subject " + shell_word(subject_path_);
  }

  [[nodiscard]] std::string replay_command(uint64_t seed) const {
    std::string command = "waitlab explore";
    if (!path_.empty()) command += ' ' + shell_word(path_);
    command += absl::StrFormat(" --seeds %d..%d", seed, seed);
    if (focus_ != "run") command += " --focus " + focus_;
    if (strategy_ != "mixed") command += " --strategy " + strategy_;
    if (strategy_ == "exhaustive") {
      command +=
          absl::StrFormat(" --preemptions %d --stale-loads %d", preemptions_max_, stale_loads_max_);
    }
    return command + subject_option();
  }

  void handle_failure(uint64_t seed) {
    limits_.clear_progress();
    Json entry = {{"seed", seed}, {"replay", replay_command(seed)}};
    std::optional<sim::Failure> failure = sim::reproduce_trial(sim::Choices(seed), trial_);
    // Either the scenario cannot be run at all, which this throws for, or the subject has state.
    if (!failure) explain_unrepeatable(seed);
    std::ostream& out = format_ == "json" ? std::cerr : std::cout;
    out << "seed " << seed << " fails; replay it with: " << printable(replay_command(seed))
        << std::endl;
    if (!failure) {
      entry["invariant"] = "repeatable";
      entry["detail"] = "the failure did not repeat; does the subject keep mutable globals?";
    } else {
      if (!no_shrink_)
        failure = sim::shrink_failure(*failure, *trial_.subject, CampaignLimits::is_interrupted);
      entry["invariant"] = failure->violation.name();
      entry["detail"] = failure->violation.detail;
      entry["scenario"] = sim::print_failure(*failure);
    }
    if (failure && !no_shrink_) entry["file"] = save(*failure, seed);
    if (format_ == "text") print_failure_text(entry);
    failures_.push_back(std::move(entry));
  }

  void explain_unrepeatable(uint64_t seed) const {
    try {
      sim::run_trial(sim::Choices(seed), trial_);
    } catch (const InputError& error) {
      throw InputError(path_.empty() ? subject_path_ : input_name(path_), 0, error.what());
    }
  }

  [[nodiscard]] std::string save(const sim::Failure& failure, uint64_t seed) const {
    std::error_code ignored;  // Writing the file gives the better message.
    std::filesystem::create_directories(folder_, ignored);
    std::string path =
        absl::StrFormat("%s/%s-%d.scn", folder_, std::string(failure.violation.name()), seed);
    write_file_atomically(path, sim::print_failure(failure));
    return path;
  }

  void print_failure_text(const Json& entry) const {
    std::cout << "FAILED " << entry["invariant"].get<std::string>() << ": "
              << printable(entry["detail"].get<std::string>()) << "\n\n";
    if (!entry.contains("file")) return;
    const auto text = entry["scenario"].get<std::string>();
    for (const std::string_view line : sim::split(text, "\n")) {
      if (!line.starts_with('#')) std::cout << "    " << printable(line) << '\n';
    }
    std::cout << "\nsee it step by step with: waitlab run "
              << printable(shell_word(entry["file"].get<std::string>()) + subject_option()) << "\n"
              << std::endl;
  }

  void print_as_text(const sim::ExploreTally& tally) const {
    std::cout << count_of(tally.seed_count, "run");
    if (tally.seed_count != 0) {
      std::cout << " (seeds " << limits_.first_seed() << ".."
                << limits_.first_seed() + tally.seed_count - 1 << ")";
    }
    std::cout << ", " << count_of(tally.schedule_count, "schedule") << ", "
              << count_of(failures_.size(), "failure")
              << (CampaignLimits::is_interrupted() ? ", interrupted\n" : "\n");
    if (trial_.search == sim::Search::kExhaustive) {
      std::cout << count_of(tally.exhausted_count, "scenario") << " exhausted within the bounds\n";
    }
    std::string missed;
    size_t reached_count = 0;
    for (size_t probe = 0; probe < tally.probes.size(); ++probe) {
      reached_count += tally.probes[probe] != 0 ? 1 : 0;
      if (tally.probes[probe] == 0)
        missed.append(missed.empty() ? "; not " : ", ").append(sim::kProbeNames[probe]);
    }
    const bool all_are_in_reach =
        path_.empty() && focus_ == "run" && subject_path_.empty() && failures_.empty();
    std::cout << reached_count << " of " << tally.probes.size() << " probes reached"
              << (all_are_in_reach ? missed : "") << "\ndigest " << digest_text(tally.digest)
              << '\n';
  }

  void print_as_json(const sim::ExploreTally& tally) const {
    Json probes = Json::object();
    for (size_t probe = 0; probe < tally.probes.size(); ++probe) {
      probes[std::string(sim::kProbeNames[probe])] = tally.probes[probe];
    }
    print_json({{"runs", tally.seed_count},
                {"schedules", tally.schedule_count},
                {"exhausted", tally.exhausted_count},
                {"interrupted", CampaignLimits::is_interrupted()},
                {"failures", failures_},
                {"probes", std::move(probes)},
                {"digest", digest_text(tally.digest)}});
  }

  std::string path_;
  CampaignLimits limits_;
  uint64_t job_count_ = 0;
  std::string strategy_ = "mixed";
  uint64_t preemptions_max_ = 2;
  uint64_t stale_loads_max_ = 1;
  std::string focus_ = "run";
  uint64_t failures_max_ = 1;
  std::string folder_ = "waitlab-failures";
  bool no_shrink_ = false;
  std::string format_ = "text";
  std::string subject_path_;

  sim::Scenario scenario_;
  sim::TrialOptions trial_;
  Json failures_ = Json::array();
};

}  // namespace

std::unique_ptr<Command> make_explore_command() { return std::make_unique<ExploreCommand>(); }

}  // namespace waitlab::cli
