#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "cli/campaign_limits.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/json.h"
#include "cli/table.h"
#include "hooks/trace/duration.h"
#include "hooks/trace/input_error.h"
#include "sim/conform/conform.h"
#include "sim/scenario/generate.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/print.h"

namespace waitlab::cli {
namespace {

using ConformanceStatus = sim::Conformance::Status;

struct NamedScenario {
  std::string name;
  sim::Scenario scenario;
  bool is_generated = false;
};

std::vector<NamedScenario> read_scenarios(const std::vector<std::string>& paths) {
  std::vector<NamedScenario> scenarios;
  for (const std::string& path : paths) {
    std::vector<std::string> files = {path};
    if (std::filesystem::is_directory(path)) {
      files.clear();
      for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
        if (entry.path().extension() == ".scn") files.push_back(entry.path());
      }
      if (files.empty()) throw InputError(path, 0, "there is no .scn file in this folder");
      std::ranges::sort(files);
    }
    for (const std::string& file : files) {
      const std::string name = input_name(file);
      scenarios.push_back(
          {name, sim::parse_scenario(read_file(file, sim::kScenarioBytesMax), name)});
    }
  }
  return scenarios;
}

// The two judges may well object to the same waits.
uint64_t wrong_wait_count(const sim::RuleScore& score) {
  return std::max(score.wrong_count, score.by_client.wrong_count);
}

Json score_json(const sim::RuleScore& score) {
  return {{"waits", score.wait_count},
          {"wrong_waits", score.wrong_count},
          {"wrong_ns", score.wrong_ns},
          {"unknown_ns", score.unknown_ns},
          {"by_client",
           {{"waits", score.by_client.wait_count}, {"wrong_waits", score.by_client.wrong_count}}}};
}

class ConformCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {
        .name = "conform",
        .summary = "Play scenarios on a throwaway PostgreSQL server, and compare with the model",
        .examples =
            "waitlab conform corpus/protocol corpus/ambiguities\n"
            "waitlab conform --seeds 1..1000 --pg-config \"$CONDA_PREFIX/bin/pg_config\""};
  }

  void declare(Options& options) override {
    options.texts("PATH", "", paths_, "Scenario files, or folders of them; - is standard input");
    limits_.declare(options);
    options.text("--pg-config", "FILE", pg_config_, "The pg_config of the server to use");
    options.choice("--model", {"15", "18"}, model_, "Compare with this version's model instead");
    options.choice("--format", {"text", "json"}, format_, "The form of the output");
  }

  ExitStatus run() override {
    limits_.start(/*default_seed_count=*/0);
    if (paths_.empty() && limits_.last_seed() < limits_.first_seed()) {
      throw InputError("name some scenarios, or generate them with --seeds or --time");
    }
    try {
      const std::vector<NamedScenario> files = read_scenarios(paths_);
      const sim::Installation installation = sim::Installation::find(pg_config_);
      sim::ConformanceRig rig(installation);
      for (const NamedScenario& file : files) {
        if (!CampaignLimits::is_interrupted()) check(rig, file);
      }
      for (uint64_t seed = limits_.first_seed();
           seed <= limits_.last_seed() && limits_.go_on(results_.size(), "scenario"); ++seed) {
        sim::Choices choices(seed);
        check(rig, {"seed " + std::to_string(seed), sim::generate_exchange(choices), true});
      }
      limits_.clear_progress();
      print_summary(installation.version);
    } catch (const std::filesystem::filesystem_error& error) {
      throw InputError(error.what());
    }
    const bool passed = mismatches_.empty() && exact_wrong_count_ == 0 && matched_count_ != 0;
    return passed && !CampaignLimits::is_interrupted() ? ExitStatus::kSuccess
                                                       : ExitStatus::kCheckFailed;
  }

 private:
  void check(sim::ConformanceRig& rig, const NamedScenario& it) {
    constexpr std::array kStatusNames = {"matched", "mismatched", "skipped"};
    sim::Conformance result;
    try {
      const uint32_t version = model_.empty() ? 0 : model_ == "15" ? 15 : 18;
      result = rig.check(it.scenario, {.model_version = version, .hurry = it.is_generated});
    } catch (const InputError& error) {
      throw InputError(it.name, 0, error.what());
    }
    const char* status = kStatusNames.at(static_cast<size_t>(result.status));
    Json entry = {{"name", it.name}, {"status", status}, {"attempts", result.attempt_count}};
    if (result.status == ConformanceStatus::kMatched) {
      ++matched_count_;
      if (result.attempt_count > 1) ++slowed_count_;
      exact_wrong_count_ += wrong_wait_count(result.exact);
      entry["rules"] = {{"reference", score_json(result.reference)},
                        {"exact", score_json(result.exact)}};
    } else if (result.status == ConformanceStatus::kSkipped) {
      skipped_.push_back({{"name", it.name}, {"reason", result.detail}});
    } else {
      mismatches_.push_back(
          {{"name", it.name}, {"diff", result.detail}, {"scenario", print_scenario(it.scenario)}});
    }
    results_.push_back(std::move(entry));
    if (format_ == "text") print_result(it, status, result);
  }

  void print_result(const NamedScenario& it, const char* status, const sim::Conformance& result) {
    const bool matched = result.status == ConformanceStatus::kMatched;
    if (it.is_generated && matched && wrong_wait_count(result.exact) == 0) return;
    limits_.clear_progress();
    std::cout << absl::StrFormat("%-10s  %s", status, it.name);
    for (const auto& [rule, score] :
         {std::pair("reference", result.reference), std::pair("exact", result.exact)}) {
      if (wrong_wait_count(score) == 0) continue;
      std::cout << "; the " << rule << " rule is wrong about "
                << (score.wrong_count != 0 ? format_duration(score.wrong_ns)
                                           : count_of(score.by_client.wrong_count, "wait"));
    }
    if (result.status == ConformanceStatus::kSkipped) std::cout << ": " << result.detail;
    if (result.status == ConformanceStatus::kMismatched) {
      const std::string text =
          '\n' + result.detail + (it.is_generated ? '\n' + print_scenario(it.scenario) : "");
      std::cout << absl::StrReplaceAll(text, {{"\n", "\n    "}});
    }
    std::cout << std::endl;
  }

  void print_summary(const std::string& version) const {
    if (format_ == "json") {
      return print_json({{"server", version},
                         {"scenarios", results_.size()},
                         {"matched", matched_count_},
                         {"matched_in_slow_motion", slowed_count_},
                         {"exact_wrong_waits", exact_wrong_count_},
                         {"skipped", skipped_},
                         {"mismatches", mismatches_},
                         {"results", results_}});
    }
    std::cout << absl::StrFormat("\nPostgreSQL %s, %s: %d matched", version,
                                 count_of(results_.size(), "scenario"), matched_count_);
    if (slowed_count_ != 0) std::cout << " (" << slowed_count_ << " only in slow motion)";
    std::cout << absl::StrFormat(", %d mismatched, %d skipped.\n", mismatches_.size(),
                                 skipped_.size());
    if (matched_count_ == 0) return;
    std::cout << "The exact rule is wrong about " << count_of(exact_wrong_count_, "wait") << ".\n";
  }

  std::vector<std::string> paths_;
  CampaignLimits limits_;
  std::string pg_config_;
  std::string model_;
  std::string format_ = "text";

  uint64_t matched_count_ = 0;
  uint64_t slowed_count_ = 0;
  uint64_t exact_wrong_count_ = 0;
  Json results_ = Json::array();
  Json skipped_ = Json::array();
  Json mismatches_ = Json::array();
};

}  // namespace

std::unique_ptr<Command> make_conform_command() { return std::make_unique<ConformCommand>(); }

}  // namespace waitlab::cli
