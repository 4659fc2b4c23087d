// Reports on scenarios, from the built-in recorder in the model.
#pragma once

#include <absl/strings/str_replace.h>

#include "cli/files.h"
#include "properties/report/support.h"
#include "report/builders.h"
#include "sim/model/model_host.h"
#include "sim/scenario/parse.h"
#include "sim/subject/loader.h"

namespace waitlab::report {

using Edits = std::vector<std::pair<std::string, std::string>>;

// A scenario of the corpus, in which each edit must find something to replace.
inline std::string corpus_scenario(const std::string& name, const Edits& edits = {}) {
  std::string text = cli::read_file(WAITLAB_CORPUS_DIR "/" + name + ".scn", SIZE_MAX);
  for (const auto& [from, to] : edits)
    EXPECT_GT(absl::StrReplaceAll({{from, to}}, &text), 0) << from;
  return text;
}

inline RunReport run_of(const std::string& text, RunRequest request = {}) {
  sim::ModelHost host(sim::load_subject(""));
  request.host = &host;
  return build_run_report(sim::parse_scenario(text, "test.scn"), request);
}

inline WorkloadReport workload_of(const std::string& text, const Words& variants = {},
                                  RunRequest request = {}) {
  sim::ModelHost host(sim::load_subject(""));
  request.host = &host;
  WorkloadReport report = build_workload_report(
      choose_variants(sim::parse_scenario(text, "test.scn"), variants), request);
  EXPECT_FALSE(report.failed()) << text_of(report);
  return report;
}

}  // namespace waitlab::report
