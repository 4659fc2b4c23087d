// Sums a rule's answer by statement.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "hooks/attribute/rule_scan.h"

namespace waitlab {

struct WaitSum {
  NameId name = 0;
  uint64_t calls = 0;
  int64_t total_ns = 0;
};

// All executions of one query id that ended in the same way, or all of one other bucket.
struct StatementProfile {
  Bucket bucket = Bucket::kStatement;
  std::optional<int64_t> query_id;
  bool failed = false;  // Cancelled, or ended by another error.
  uint64_t execution_count = 0;
  int64_t elapsed_ns = 0;  // These two: the exact rule only.
  int64_t uncovered_ns = 0;
  int64_t wait_ns = 0;
  std::vector<WaitSum> waits;  // The longest first.
};

class StatementProfiler final : public RuleSink {
 public:
  void close(const Account& account, bool failed, std::span<const Tally> tallies) override;
  void add_execution(const Execution& execution) override;

  // Statements come before the other buckets, and within each the longest wait_ns first.
  std::vector<StatementProfile> finish() &&;

 private:
  struct Group {
    StatementProfile profile;
    std::map<NameId, WaitSum> waits;
  };

  std::map<std::tuple<Bucket, std::optional<int64_t>, bool>, Group> groups_;
};

}  // namespace waitlab
