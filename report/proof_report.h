// What `prove` finds.
#pragma once

#include "report/campaign_reports.h"
#include "sim/search/prove.h"

namespace waitlab::report {

struct ScenarioProof {
  std::string name;
  sim::Proof proof;
  std::vector<std::string> assumptions;  // Those that depend on the scenario or the subject.
  std::optional<SearchFailure> failure;
};

struct ProofReport {
  // The worst of them.
  [[nodiscard]] sim::Proof::Verdict verdict() const;

  std::string subject;
  std::vector<ScenarioProof> scenarios;
  std::optional<std::vector<sim::Need>> needs;
};

std::vector<std::string> assumptions_of(const sim::Scenario& scenario, const waitlab_traits& traits,
                                        uint32_t faults_max);

// "12,345 executions, about 40% of them; roughly 3 s to go".
std::string progress_text(const sim::Proof& proof, absl::Duration elapsed);

// Each scenario is printed as soon as it is done, so the report's text has only the rest.
void print_text(const ScenarioProof& scenario, std::ostream& out);
void print_text(const ProofReport& report, std::ostream& out);
void print_json(const ProofReport& report, std::ostream& out);

}  // namespace waitlab::report
