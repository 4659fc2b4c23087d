#include <filesystem>

#include "cli/campaign_limits.h"
#include "report/campaign_reports.h"
#include "sim/scenario/generate.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/print.h"

namespace waitlab::cli {
namespace {

using ConformStatus = report::ConformResult::Status;

struct ConformFlags {
  std::vector<std::string> paths;
  CampaignLimits limits;
  std::string pg_config;
  std::optional<uint32_t> model;
  std::string format;
};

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

report::ConformResult check(sim::ConformanceRig& rig, const NamedScenario& it,
                            ConformFlags& flags) {
  report::ConformResult result;
  try {
    result = {rig.check(it.scenario, {flags.model.value_or(0), it.is_generated}), it.name,
              it.is_generated};
  } catch (const InputError& error) {
    throw InputError(it.name, 0, error.what());
  }
  if (result.status == ConformStatus::kMismatched) result.scenario = print_scenario(it.scenario);
  const bool is_fine =
      result.status == ConformStatus::kMatched && report::wrong_wait_count(result.exact) == 0;
  if (flags.format == "text" && !(it.is_generated && is_fine)) {
    flags.limits.clear_progress();
    print_text(result, std::cout);
  }
  return result;
}

ExitStatus conform(ConformFlags& flags) try {
  CampaignLimits& limits = flags.limits;
  limits.start(/*default_seed_count=*/0);
  if (flags.paths.empty() && limits.last_seed() < limits.first_seed()) {
    throw InputError("name some scenarios, or generate them with --seeds or --time");
  }
  const std::vector<NamedScenario> files = read_scenarios(flags.paths);
  const sim::Installation installation = sim::Installation::find(flags.pg_config);
  sim::ConformanceRig rig(installation);
  report::ConformReport found = {installation.version};
  for (const NamedScenario& file : files) {
    if (!CampaignLimits::is_interrupted()) found.results.push_back(check(rig, file, flags));
  }
  for (uint64_t seed = limits.first_seed();
       seed <= limits.last_seed() && limits.go_on(found.results.size(), "scenario"); ++seed) {
    sim::Choices choices(seed);
    found.results.push_back(
        check(rig, {"seed " + std::to_string(seed), sim::generate_exchange(choices), true}, flags));
  }
  limits.clear_progress();
  flags.format == "json" ? print_json(found, std::cout) : print_text(found, std::cout);
  const bool passed = found.count(ConformStatus::kMismatched) == 0 &&
                      found.count(ConformStatus::kMatched) != 0 && found.exact_wrong_count() == 0;
  return passed && !CampaignLimits::is_interrupted() ? ExitStatus::kSuccess
                                                     : ExitStatus::kCheckFailed;
} catch (const std::filesystem::filesystem_error& error) {
  throw InputError(error.what());
}

}  // namespace

Action conform_command(CLI::App& app) {
  app.description("Play scenarios on a throwaway PostgreSQL server, and compare with the model");
  app.footer(
      "waitlab conform corpus/protocol corpus/ambiguities\n"
      "waitlab conform --seeds 1..1000 --pg-config \"$CONDA_PREFIX/bin/pg_config\"");
  const auto flags = std::make_shared<ConformFlags>();
  app.add_option("PATH", flags->paths, "Scenario files, or folders of them; - is standard input");
  flags->limits.declare(app);
  app.add_option("--pg-config", flags->pg_config, "The pg_config of the server to use")
      ->type_name("FILE");
  app.add_option("--model", flags->model, "Compare with this version's model instead")
      ->transform(one_of({"15", "18"}));
  add_format(app, flags->format);
  return [flags] { return conform(*flags); };
}

}  // namespace waitlab::cli
