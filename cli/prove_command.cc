#include <absl/time/clock.h>

#include "cli/failures.h"
#include "report/proof_report.h"
#include "sim/model/model_host.h"
#include "sim/scenario/parse.h"

namespace waitlab::cli {
namespace {

struct ProveFlags {
  std::vector<std::string> paths;
  CampaignFlags campaign;
  uint32_t faults_max = 1;
  bool weakens = false;
  FailureFlags failures;
  std::string format;
  HostFlags host;
};

std::vector<sim::Scenario> read_provable(const std::vector<std::string>& paths) {
  std::vector<sim::Scenario> scenarios;
  for (const std::string& path : paths) {
    const std::string name = input_name(path);
    scenarios.push_back(sim::parse_scenario(read_file(path, sim::kScenarioBytesMax), name));
    if (const char* why = sim::obstacle_to_causal_order(scenarios.back()))
      throw InputError(name, 0, why);
  }
  return scenarios;
}

sim::Proof prove_file(const std::string& name, const sim::Campaign& campaign,
                      const sim::TrialOptions& options) try {
  const absl::Time began = absl::Now();
  sim::Proof proof = sim::prove(campaign, options, [&](const sim::Proof& so_far) {
    show_progress_line(report::progress_text(so_far, absl::Now() - began));
  });
  clear_progress();
  return proof;
} catch (const InputError& error) {
  throw InputError(name, 0, error.what());
}

ExitStatus prove(const ProveFlags& flags) {
  const std::unique_ptr<sim::Host> host = flags.host.make_host();
  const auto counts = flags.failures.counts(flags.paths);
  const std::vector<sim::Scenario> scenarios = read_provable(flags.paths);
  const waitlab_traits traits = dynamic_cast<sim::ModelHost&>(*host).subject().traits;
  sim::Campaign campaign = flags.campaign.start(/*default_seed_count=*/0);
  const absl::Time deadline = absl::Now() + campaign.time;

  report::ProofReport found = {flags.host.subject_title(*host)};
  std::vector<sim::TrialOptions> options;
  std::vector<sim::Proof> proofs;
  for (size_t i = 0; i < scenarios.size(); ++i) {
    const std::string name = input_name(flags.paths[i]);
    options.push_back({.host = host.get(),
                       .scenario = &scenarios[i],
                       .bounds = {.faults = flags.faults_max},
                       .counts = counts});
    proofs.push_back(prove_file(name, campaign, options[i]));
    report::ScenarioProof& it = found.scenarios.emplace_back(report::ScenarioProof{
        name, proofs[i], report::assumptions_of(scenarios[i], traits, flags.faults_max)});
    if (it.proof.failure) {
      it.failure =
          flags.failures.shrink_and_save(*it.proof.failure, "proof", flags.host, *host, campaign);
      if (std::ranges::count(proofs, sim::Proof::Verdict::kViolated, &sim::Proof::verdict) == 1) {
        flags.failures.draw(*it.failure, flags.host, *host);
      }
    }
    if (flags.format == "text") print_text(it, std::cout);
    campaign.time = deadline - absl::Now();
  }
  if (flags.weakens && found.verdict() == sim::Proof::Verdict::kProved) {
    found.needs = sim::find_needs(campaign, options, proofs);
    clear_progress();
  }
  flags.format == "json" ? print_json(found, std::cout) : print_text(found, std::cout);
  return std::array{ExitStatus::kSuccess, ExitStatus::kCheckFailed, ExitStatus::kIncomplete}.at(
      static_cast<size_t>(found.verdict()));
}

}  // namespace

Action prove_command(CLI::App& app) {
  app.description("Try every execution of a scenario, with no bound on preemptions or stale loads");
  app.footer(
      "waitlab prove corpus/proofs/ring.scn\n"
      "waitlab prove corpus/proofs/ring.scn --subject ./my_recorder.so --time 30s\n"
      "waitlab prove corpus/proofs/*.scn --weaken");
  const auto flags = std::make_shared<ProveFlags>();
  app.add_option("SCENARIO", flags->paths, "Scenario files; - is standard input")->required();
  flags->campaign.declare(app);
  app.remove_option(app.get_option("--seeds"));
  app.get_option("--time")->description("Give up after this long, with status 3");
  app.add_option("--faults", flags->faults_max,
                 "How many of the file's faults may strike in one run")
      ->transform(whole_number(0, 100));
  app.add_flag("--weaken", flags->weakens,
               "Also find the orders and fences that the proofs do not need");
  flags->failures.declare(app);
  add_format(app, flags->format);
  flags->host.declare(app, /*can_be_live=*/false);
  return [flags] { return prove(*flags); };
}

}  // namespace waitlab::cli
