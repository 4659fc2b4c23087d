// What `run` finds in a workload: each variant as its clients, a sampler and the trace saw it.
#pragma once

#include <algorithm>
#include <variant>

#include "report/run_report.h"
#include "report/text.h"

namespace waitlab::report {

// Sums by name, in order of first use.
struct Sums {
  std::vector<std::pair<std::string, int64_t>> entries;

  void add(const std::string& name, int64_t amount);
  int64_t operator[](const std::string& name) const;  // 0 for a name that was never added.
};

struct VariantReport {
  // Each latency counts from the moment that the request was due, even if it was sent later.
  struct Clients {
    uint64_t request_count = 0;
    uint64_t slow_count = 0;
    LatencySummary latency;
  };
  struct SampleGroup {
    using Value = std::variant<std::nullptr_t, bool, std::string, uint64_t>;
    // What the workload groups by, then the wait and the number of samples.
    std::vector<std::pair<std::string, Value>> fields;
  };
  struct Sampler {
    int64_t period_ns = 0;
    // As is usual for a sampled profile, these two leave out ClientRead. The groups have it.
    uint64_t sample_count = 0;
    Sums profile;
    Sums wait_counts;
    Sums seen_counts;                 // Of those waits, the ones in at least one sample.
    std::vector<SampleGroup> groups;  // The largest first.
  };

  std::string name;
  uint64_t digest = 0;
  int64_t run_ns = 0;
  std::vector<RuleScore> rules;
  sim::Findings findings;
  Clients clients;
  std::string only_client;  // The one whose requests count, if there are others.
  uint64_t throttled_period_count = 0;
  Sampler sampler;

  // It lists no requests, and only the statements that failed.
  Explanation explanation;
  NameTable names;
};

struct WorkloadReport {
  std::vector<VariantReport> variants;
  std::optional<Recording> recording;  // Of the first variant, if it was asked for.
  uint64_t digest = 0;

  [[nodiscard]] bool failed() const {
    return std::ranges::any_of(variants,
                               [](const auto& it) { return it.findings.failure().has_value(); });
  }
};

void print_text(const WorkloadReport& report, std::ostream& out);
void print_json(const WorkloadReport& report, std::ostream& out);

// The rest is shared with the page.

// Sentences. None, if the clients and the trace agree on the number of slow requests.
std::vector<std::string> why_two_counts(std::span<const VariantReport> variants);
// A sentence, if the workload has a client whose requests are not counted.
std::string whose_requests(const VariantReport& variant);

// The variants' names, and then a row for each figure. A heading's figures are blank.
std::vector<Cells> variant_table(const std::vector<VariantReport>& variants);

nlohmann::ordered_json sampler_json(const VariantReport::Sampler& sampler);
nlohmann::ordered_json failures_json(std::span<const VariantReport> variants);

}  // namespace waitlab::report
