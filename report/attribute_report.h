// What `attribute` finds: one rule's charges, and which of them are in doubt.
#pragma once

#include "hooks/attribute/ambiguous_patterns.h"
#include "hooks/attribute/attribution.h"

namespace waitlab::report {

struct AttributeReport {
  Trace trace;
  bool rule_was_requested = false;
  Attribution attribution;
  std::optional<AmbiguousPatterns> patterns;  // Under the reference rule. Points into the trace.
  int64_t statement_wait_ns = 0;              // The time that the rule charges to statements.
};

// Without a `rule`, by the best that the trace allows.
AttributeReport build_attribute_report(Trace trace, std::optional<AttributionRule> rule);

// Of each list, only the `limit` longest entries.
void print_text(const AttributeReport& report, size_t limit, std::ostream& out);
void print_json(const AttributeReport& report, std::ostream& out);

// The charges alone, which need no report.
void print_charges_csv(const Trace& trace, AttributionRule rule, std::ostream& out);

}  // namespace waitlab::report
