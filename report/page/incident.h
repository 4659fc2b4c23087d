// What a recording's notes add to a page, for incident.js. Times count from `origin_ns`.
#pragma once

#include "report/explain_report.h"

namespace waitlab::report {

// The wall clock, the requests that are still stuck, and the blockers.
nlohmann::ordered_json incident_json(const ExplainReport& report, int64_t origin_ns);

// Its cause in words, and the blocker's pid and statement. Null if the notes name no blocker.
nlohmann::ordered_json blockage_link_json(const ExplainReport& report, const Blockage* blockage);

// The wait that this backend was in when the trace was taken, or null.
nlohmann::ordered_json unfinished_wait_json(const ExplainReport& report,
                                            const BackendTrace& backend, int64_t origin_ns);

}  // namespace waitlab::report
