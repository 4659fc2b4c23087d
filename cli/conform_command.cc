#include <filesystem>

#include "cli/campaign_flags.h"
#include "report/campaign_reports.h"
#include "sim/scenario/generate.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/profiles.h"

namespace waitlab::cli {
namespace {

using ConformStatus = report::ConformResult::Status;

struct ConformFlags {
  std::vector<std::string> paths;
  CampaignFlags campaign;
  std::string pg_config;
  std::optional<uint32_t> model;
  std::string format;
};

std::vector<sim::ConformCase> read_scenarios(const std::vector<std::string>& paths) {
  std::vector<sim::ConformCase> scenarios;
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

ExitStatus conform(const ConformFlags& flags) try {
  sim::Campaign campaign = flags.campaign.start(/*default_seed_count=*/0);
  if (flags.paths.empty() && campaign.last < campaign.first) {
    throw InputError("name some scenarios, or generate them with --seeds or --time");
  }
  // The files take the first numbers, ahead of the seeds.
  const std::vector<sim::ConformCase> files = read_scenarios(flags.paths);
  campaign.last += files.size();
  campaign.untimed_count = files.size();
  const auto case_for = [&](uint64_t number) -> sim::ConformCase {
    if (number - campaign.first < files.size()) return files[number - campaign.first];
    const uint64_t seed = number - files.size();
    sim::Choices choices(seed);
    return {"seed " + std::to_string(seed), sim::generate_exchange(choices), true};
  };
  const sim::live::PgConfig installation = sim::live::PgConfig::ask(flags.pg_config);
  if (sim::profile_of(flags.model.value_or(installation.major)) == nullptr) {
    throw InputError("the model is not of PostgreSQL " + installation.version);
  }
  report::ConformReport found = {installation.version};
  const auto on_result = [&](const sim::Conformance& result) {
    found.results.push_back(result);
    const bool is_fine =
        result.status != ConformStatus::kMismatched && report::wrong_wait_count(result.exact) == 0;
    if (flags.format != "text" || (result.is_generated && is_fine)) return;
    clear_progress();
    report::print_text(result, std::cout);
  };
  sim::conform(campaign, *HostFlags().make_host(), flags.model.value_or(installation.major),
               installation, case_for, on_result);
  clear_progress();
  flags.format == "json" ? print_json(found, std::cout) : print_text(found, std::cout);
  const bool passed = found.count(ConformStatus::kMismatched) == 0 &&
                      found.count(ConformStatus::kMatched) != 0 && found.exact_wrong_count() == 0;
  return passed && !sim::is_interrupted() ? ExitStatus::kSuccess : ExitStatus::kCheckFailed;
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
  flags->campaign.declare(app, /*default_job_count=*/1);
  app.add_option("--pg-config", flags->pg_config, "The pg_config of the server to use")
      ->type_name("FILE");
  app.add_option("--model", flags->model, "Compare with this version's model instead")
      ->transform(server_version());
  add_format(app, flags->format);
  return [flags] { return conform(*flags); };
}

}  // namespace waitlab::cli
