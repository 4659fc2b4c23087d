// One rule's whole answer for a trace, and that answer summed by statement.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "hooks/attribute/exact_rule.h"
#include "hooks/attribute/totals.h"

namespace waitlab {

enum class AttributionRule : uint8_t { kReference, kExact };

std::string_view attribution_rule_name(AttributionRule rule);

// The exact rule if the trace has what that needs.
AttributionRule best_rule_for(const Trace& trace);

struct Attribution {
  AttributionRule rule = AttributionRule::kReference;
  TotalRows totals;
  // In order of pid and seq. The reference rule's have no times, and of its failures only those
  // show that left an executor open or never reached one.
  std::vector<Execution> executions;
};

Attribution attribute_trace(const Trace& trace, AttributionRule rule);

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

// Statements come before the other buckets, and within each the longest wait_ns first.
std::vector<StatementProfile> profile_statements(const Attribution& attribution);

}  // namespace waitlab
