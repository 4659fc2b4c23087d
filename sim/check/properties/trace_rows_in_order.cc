// In a trace that an extension returns, the numbers rise and the timestamps never fall.
#include <absl/strings/str_cat.h>

#include "sim/check/evidence.h"

namespace waitlab::sim {
namespace {

std::string misplaced_row(const std::vector<TraceRow>& rows) {
  for (size_t i = 1; i < rows.size(); ++i) {
    const TraceRow& before = rows[i - 1];
    if (rows[i].pid != before.pid) return rows[i].name() + " follows " + before.name();
    if (rows[i].seq <= before.seq) return absl::StrCat(rows[i].name(), " follows row ", before.seq);
    if (rows[i].timestamp_ns < before.timestamp_ns) {
      return absl::StrCat(rows[i].name(), " is ", before.timestamp_ns - rows[i].timestamp_ns,
                          " ns older than row ", before.seq);
    }
  }
  return "";
}

}  // namespace

Property trace_rows_in_order() {
  return {"trace-rows-in-order",
          [](const Evidence& it) { return it.each_trace_answer(misplaced_row); }};
}

}  // namespace waitlab::sim
