// Each wait in a trace that an extension returns is one that its process made, lies within that
// wait, and is there only once.
#include <absl/strings/str_cat.h>

#include "sim/check/evidence.h"
#include "sim/check/properties/lock_spells.h"

namespace waitlab::sim {
namespace {

bool could_be(const TraceRow& row, const ServerWait& wait) {
  return is_same_event(wait, row.event) && row.duration_ns >= 0 &&
         row.timestamp_ns <= wait.ended_ns + kClockSlackNs &&
         row.timestamp_ns >= wait.began_ns - kClockSlackNs + row.duration_ns;
}

std::string untrue_row(const std::vector<TraceRow>& rows, const ServerTruth& truth) {
  std::vector<const ServerWait*> unmatched;
  int32_t pid = 0;
  for (const TraceRow& row : rows) {
    if (!row.is_wait()) continue;
    if (std::exchange(pid, row.pid) != row.pid) unmatched = truth.waits_of(row.pid);
    const auto matches = [&](const ServerWait* it) { return could_be(row, *it); };
    if (const auto found = std::ranges::find_if(unmatched, matches); found != unmatched.end()) {
      unmatched.erase(found);
      continue;
    }
    const std::vector<const ServerWait*> waits = truth.waits_of(row.pid);
    const bool is_repeated = std::ranges::any_of(waits, matches);
    const auto holds_it = [&](const ServerWait& it) { return could_be(row, it); };
    if (!is_repeated && std::ranges::any_of(with_lock_spells_joined(waits), holds_it)) continue;
    return absl::StrCat(row.name(), " is ", row.event, " for ", row.duration_ns, " ns, ending at ",
                        row.timestamp_ns,
                        is_repeated ? ", and so is an earlier row" : ", but it made no such wait");
  }
  return "";
}

Verdict check_trace_rows_true(const Evidence& evidence) {
  return evidence.each_trace_answer(
      [&](const auto& rows) { return untrue_row(rows, evidence.server); });
}

}  // namespace

Property trace_rows_true() { return {"trace-rows-true", check_trace_rows_true}; }

}  // namespace waitlab::sim
