// One rule's whole answer for a trace of any length. The sums are in memory, and the long lists,
// of charges and of executions, in spools.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "hooks/attribute/attribution.h"
#include "hooks/trace/spool.h"

namespace waitlab {

// A row of the totals, with how much of it lies in each of the reference rule's patterns.
struct Charge {
  Total total;
  std::vector<std::pair<Ambiguity, int64_t>> ambiguous_ns;  // In the patterns' order.
};

struct PatternSum {
  uint64_t calls = 0;
  int64_t total_ns = 0;
  int64_t statement_ns = 0;  // The part that the rule charges to statements.
  LongestWait longest;
  Bucket bucket_of_longest = Bucket::kStatement;
};

class SpooledAttribution final : private RuleSink {
 public:
  struct Options {
    AttributionRule rule = AttributionRule::kReference;
    bool charges_only = false;  // No executions, statements or patterns.
    SpoolOptions spool;
  };

  SpooledAttribution(TraceSource& trace, const Options& options);

  [[nodiscard]] AttributionRule rule() const { return options_.rule; }
  [[nodiscard]] TraceSize trace_size() const { return trace_size_; }
  [[nodiscard]] bool has_charges() const { return has_charges_; }
  [[nodiscard]] int64_t statement_wait_ns() const { return statement_wait_ns_; }
  [[nodiscard]] const std::vector<StatementProfile>& statements() const { return statements_; }
  // Those that occur, under the reference rule.
  [[nodiscard]] const std::map<Ambiguity, PatternSum>& patterns() const { return patterns_; }

  // In the order of Totals::finish().
  void for_each_charge(const std::function<void(const Charge&)>& visit) const;
  // The exact rule's, in order of pid and seq.
  void for_each_execution(const std::function<void(const Execution&)>& visit) const;

 private:
  void close(const Account& account, bool failed, std::span<const Tally> tallies) override;
  void add_execution(const Execution& execution) override;
  void add_to_pattern(const Account& account, const Tally& tally);

  const Options options_;
  Spool<7> charges_;  // An item for each tally.
  Spool<6> executions_;
  StatementProfiler profiler_;
  std::vector<StatementProfile> statements_;
  std::map<Ambiguity, PatternSum> patterns_;
  TraceSize trace_size_;
  int64_t statement_wait_ns_ = 0;
  bool has_charges_ = false;
};

}  // namespace waitlab
