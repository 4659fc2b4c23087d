// What `run` found, and how it is shown.
#pragma once

#include <iosfwd>

#include "sim/campaign/expectations.h"
#include "sim/campaign/owner_names.h"
#include "sim/check/invariants.h"

namespace waitlab::cli {

struct RunReport {
  struct RuleResult {
    std::string name;
    sim::Verdict verdict;
  };

  const sim::Scenario& scenario;
  const sim::Run& run;
  const sim::Judge& judge;
  const sim::OwnerNames& names;
  std::vector<RuleResult> rules;  // Empty if the run cannot be judged.
  std::vector<sim::ExpectationResult> expectations;
  std::optional<sim::Violation> violation;
};

// Fills in `rules`: the built-in ones and, unless it is empty, a shell command's.
void judge_rules(RunReport& report, const std::string& rule_command);

// Each backend's messages, markers and waits, at most `line_limit` of them.
void print_timeline(const RunReport& report, size_t line_limit, std::ostream& out);
// Who did what at which source line, for a run that kept an account.
void print_account(const RunReport& report, std::ostream& out);
void print_run_summary(const RunReport& report, std::ostream& out);
void print_run_json(const RunReport& report);

// For a run that crashed or hung, and so has no report.
void print_fatal_failure(const sim::Violation& violation, bool as_json);

std::string digest_text(uint64_t digest);

}  // namespace waitlab::cli
