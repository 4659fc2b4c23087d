// What `explain` finds: a trace's requests, and what made the slow ones slow.
#pragma once

#include "hooks/attribute/explainer.h"
#include "hooks/trace/spooled_trace.h"
#include "report/incident_report.h"

namespace waitlab::report {

// It may be moved but not copied, because the explanation points into the trace.
struct ExplainReport {
  Trace trace;
  Explanation explanation;
  Captions captions;
  Incident incident;
};

inline constexpr size_t kStepsShownMax = 12;  // Of each request, in the text.

ExplainReport build_explain_report(Trace trace, int64_t over_ns);
// Enough for the text and JSON, but not for a picture: its trace has the names and no rows.
ExplainReport build_brief_explain_report(SpooledTrace& trace, const ExplainOptions& options);

// The `slowest_count` slowest requests are shown wait by wait.
void print_text(const ExplainReport& report, size_t slowest_count, std::ostream& out);
void print_json(const ExplainReport& report, size_t slowest_count, std::ostream& out);

// For the documents that hold an explanation, or only its figures about requests.
struct ExplanationLimits {
  size_t slowest = 0;
  size_t steps = SIZE_MAX;    // Of each of the slowest requests.
  size_t entries = SIZE_MAX;  // Of each list of statements or events.
  int64_t origin_ns = 0;      // Times count from here.
};
nlohmann::ordered_json explanation_json(const ExplainReport& report,
                                        const ExplanationLimits& limits);
nlohmann::ordered_json requests_json(const Explanation& explanation, const NameTable& names,
                                     size_t wait_limit = SIZE_MAX);

IncidentReport incident_of(const ExplainReport& report);

// What the trace lacks, and what it cannot tell about that.
void print_completeness(const ExplainReport& report, std::ostream& out);

}  // namespace waitlab::report
