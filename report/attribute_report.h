// What `attribute` finds: one rule's charges, and which of them are in doubt.
#pragma once

#include "hooks/attribute/spooled_attribution.h"

namespace waitlab::report {

struct AttributeReport {
  NameTable names;
  bool rule_was_requested = false;
  SpooledAttribution attribution;
};

// Without a `rule`, by the best that the trace allows.
AttributeReport build_attribute_report(TraceSource& trace, std::optional<AttributionRule> rule);

// Of each list, only the `limit` longest entries.
void print_text(const AttributeReport& report, size_t limit, std::ostream& out);
void print_json(const AttributeReport& report, std::ostream& out);

// The charges alone, which need no report.
void print_charges_csv(TraceSource& trace, AttributionRule rule, std::ostream& out);

}  // namespace waitlab::report
