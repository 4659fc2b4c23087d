// Pictures of a trace: a self-contained HTML page, and a trace for the Perfetto viewer.
#pragma once

#include "report/workload_report.h"

namespace waitlab::report {

inline constexpr size_t kPageBytesMax = 9'000'000;

// Every figure covers the whole trace. To stay within kPageBytesMax, the timeline of a large trace
// has single records only around wrong charges and the slowest requests, and the page says so.
void write_html(const Recording& recording, const std::string& title, std::ostream& out);

// Also with its failure, its steps and the text of its scenario.
void write_html(const RunReport& report, const std::string& title, const std::string& scenario,
                std::ostream& out);

void write_html(const DeathReport& report, const std::string& title, const std::string& scenario,
                std::ostream& out);

// Also with its sampler and all its variants. REQUIRES: the report has a recording.
void write_html(const WorkloadReport& report, const std::string& title, std::ostream& out);

// Every record, in the Trace Event JSON format.
void write_perfetto(const Recording& recording, std::ostream& out);

// The page up to its data, and from there to its end. The build makes them from this folder.
extern const std::string_view kPageBeforeData;
extern const std::string_view kPageAfterData;

}  // namespace waitlab::report
