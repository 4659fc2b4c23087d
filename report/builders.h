// Runs scenarios and turns what happened into reports.
// A run that is over a limit throws InputError.
#pragma once

#include "report/workload_report.h"
#include "sim/check/judge.h"
#include "sim/history/host.h"

namespace waitlab::report {

struct RunRequest {
  std::string file_name;  // For messages.
  sim::Host* host = nullptr;
  std::optional<uint64_t> seed;
  std::string rule_command;  // Unless it is empty, this shell command is judged as a third rule.
  const sim::NamedRule* another_rule = nullptr;  // Also judged, in a short scenario.
  bool keeps_steps = false;                      // For a short scenario.
  bool keeps_recording = false;  // These two are for a workload; a short scenario always does.
  bool keeps_lanes = false;
  std::vector<std::string> source_folders;    // Where the subject's sources may be.
  std::optional<std::string> text_to_update;  // The scenario's, to rewrite unmet expectations.
  std::optional<uint32_t> other_server;       // The version that runs, if it is not that text's.
};

// Someone else's subject may crash or hang, so this tries it out of harm's way.
std::optional<DeathReport> try_in_isolation(const sim::Scenario& scenario,
                                            const RunRequest& request);

RunReport build_run_report(const sim::Scenario& scenario, const RunRequest& request);

// The baseline and every variant, or those that are named, in that order.
std::vector<sim::Scenario> choose_variants(const sim::Scenario& workload,
                                           const std::vector<std::string>& names);

WorkloadReport build_workload_report(const std::vector<sim::Scenario>& variants,
                                     const RunRequest& request);

}  // namespace waitlab::report
