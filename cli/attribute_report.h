// The text and JSON that `waitlab attribute` prints.
#pragma once

#include <iosfwd>
#include <optional>

#include "hooks/attribute/ambiguous_patterns.h"
#include "hooks/attribute/attribution.h"

namespace waitlab::cli {

struct AttributeReport {
  const Trace& trace;
  Attribution attribution;
  std::optional<AmbiguousPatterns> patterns;  // Under the reference rule.
  bool rule_was_requested = false;
};

// Of each list, only the `limit` longest entries.
void print_attribute_text(const AttributeReport& report, size_t limit, std::ostream& out);

void print_attribute_json(const AttributeReport& report, std::ostream& out);

// The time that the rule charges to statements.
int64_t statement_wait_ns(const TotalRows& totals);

// The time of one row of totals that lies in each pattern, in the patterns' order.
std::vector<std::pair<Ambiguity, int64_t>> ambiguous_parts(const AttributeReport& report,
                                                           const Total& total);

}  // namespace waitlab::cli
