// `waitlab run` on a workload: runs its variants, and sets them side by side.
#pragma once

#include "cli/command.h"
#include "cli/run_page.h"

namespace waitlab::cli {

struct WorkloadOptions {
  const waitlab_subject& subject;
  uint64_t seed = 0;
  std::string file_name;  // For messages.
  std::string title;
  std::string rule_command;
  bool as_json = false;
  bool explains = false;  // Whether to print all that `explain` would, for one variant.
  OutputPaths paths;      // These show the first variant that runs.
};

// The baseline and every variant, or those that are named, in that order.
std::vector<sim::Scenario> choose_variants(const sim::Scenario& workload,
                                           const std::vector<std::string>& names);

ExitStatus run_workload(const std::vector<sim::Scenario>& variants, const WorkloadOptions& options);

}  // namespace waitlab::cli
