// One run of a workload, or of one of its variants. It is checked a chapter at a time, and this
// keeps only what its report needs: the explanation of its trace, the counts of the sampler, and
// the latencies of the clients.
#pragma once

#include <absl/container/btree_map.h>

#include "hooks/attribute/explanation.h"
#include "sim/check/checker.h"

namespace waitlab::sim {

// The fields after `event` keep their defaults unless the workload groups by them.
struct SampleGroup {
  [[nodiscard]] auto fields() const {
    return std::tie(event, backend_type, state, in_transaction, query_id);
  }
  bool operator<(const SampleGroup& other) const { return fields() < other.fields(); }

  uint32_t event = 0;  // 0 is no wait: the CPU, or the queue for it.
  uint32_t backend_type = 0;
  std::string_view state;
  bool in_transaction = false;
  std::optional<int64_t> query_id;
};

class WorkloadRun {
 public:
  struct Options {
    std::optional<uint64_t> seed;
    bool keeps_trace = true;  // Without it, memory does not grow with the number of records.
    std::function<void(const JudgedTrace& piece)> on_piece;
  };

  // Throws OverLimit.
  WorkloadRun(const Scenario& workload, Host& host, const Options& options);

  // Whether it is a copy of the first client, whose requests are the ones that are reported.
  [[nodiscard]] bool is_measured(int32_t pid) const;

  const Scenario scenario;  // Unfolded.
  Findings findings;
  Digest digest;
  std::vector<Life> lives;
  Trace trace;              // Has its names even if it is not kept.
  Explanation explanation;  // As a PiecewiseExplainer gives it.
  absl::btree_map<SampleGroup, uint64_t> samples;
  // By event: how many waits there were, timed or not, and how many were in at least one sample.
  absl::btree_map<uint32_t, uint64_t> wait_counts;
  absl::btree_map<uint32_t, uint64_t> seen_counts;
  std::vector<int64_t> latencies_ns;  // Of the first client's copies.
  std::vector<visit::Io> io_reads;
  uint64_t throttled_period_count = 0;

 private:
  void measure(const History& chapter);
  void count(const Sample& sample);
  void keep(const Trace& piece);

  std::vector<std::pair<int32_t, uint64_t>> last_seen_;  // By slot: a pid and a wait's number.
  uint64_t record_count_ = 0;
};

}  // namespace waitlab::sim
