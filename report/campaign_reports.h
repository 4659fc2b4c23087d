// What the commands that try many scenarios find: explore and shrink, hunt, and conform.
#pragma once

#include "report/run_report.h"
#include "sim/conform/conform.h"
#include "sim/live/build/coverage.h"
#include "sim/search/explore.h"
#include "sim/search/hunt.h"

namespace waitlab::report {

struct SearchFailure {
  uint64_t seed = 0;
  std::string replay_command;
  Violation violation;
  std::string scenario;     // Empty if the failure did not repeat.
  std::string file;         // These two are empty if it was not saved.
  std::string run_command;  // Shows it step by step.
};

struct ExploreReport {
  // Why it gives no answer, though it found no failure; or null.
  [[nodiscard]] const char* shortfall() const;

  uint64_t first_seed = 0;
  bool is_exhaustive = false;
  bool can_reach_all_probes = false;
  bool interrupted = false;
  sim::ExploreTally tally;
  std::vector<SearchFailure> failures;
  std::optional<std::vector<sim::live::FileCoverage>> coverage;  // Of an extension.
};

// A failure is printed as soon as it is found, so the report's text only sums up.
void print_text(const SearchFailure& failure, std::ostream& out);
void print_text(const ExploreReport& report, std::ostream& out);
void print_json(const ExploreReport& report, std::ostream& out);

nlohmann::ordered_json verdict_counts_json(const std::vector<sim::VerdictCounts>& verdicts);

struct ShrinkReport {
  Violation violation;
  std::string scenario;
};

void print_json(const ShrinkReport& report, std::ostream& out);

struct HuntReport : sim::HuntResult {
  bool interrupted = false;
};

void print_text(const HuntReport& report, std::ostream& out);
void print_json(const HuntReport& report, std::ostream& out);

using ConformResult = sim::Conformance;

struct ConformReport {
  std::string server_version;
  std::vector<ConformResult> results;

  [[nodiscard]] size_t count(ConformResult::Status status) const;

  [[nodiscard]] uint64_t exact_wrong_count() const;
};

// The model and the client may well object to the same waits.
inline uint64_t wrong_wait_count(const sim::RuleScore& score) {
  return std::max(score.wrong_count, score.by_client.wrong_count);
}

// A result too is printed at once, and the report's text only sums up.
void print_text(const ConformResult& result, std::ostream& out);
void print_text(const ConformReport& report, std::ostream& out);
void print_json(const ConformReport& report, std::ostream& out);

}  // namespace waitlab::report
