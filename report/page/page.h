// Pictures of a trace: a self-contained HTML page, and a trace for the Perfetto viewer.
#pragma once

#include "report/recording.h"

namespace waitlab::report {

inline constexpr size_t kPageBytesMax = 9'000'000;

// Every figure covers the whole trace. To stay within kPageBytesMax, the timeline of a large trace
// has single records only around wrong charges and the slowest requests, and the page says so.
void write_html(const Recording& recording, const std::string& title, std::ostream& out);

// Every record, in the Trace Event JSON format.
void write_perfetto(const Recording& recording, std::ostream& out);

// The page up to its data, and from there to its end. The build makes them from this folder.
extern const std::string_view kPageBeforeData;
extern const std::string_view kPageAfterData;

}  // namespace waitlab::report
