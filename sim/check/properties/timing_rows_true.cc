// A row of pg_stat_wait_event_timing counts no more than its process has waited. A process's own
// rows, which nobody changes as it reads them, also agree with themselves.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <bit>

#include "sim/check/evidence.h"
#include "sim/check/properties/lock_spells.h"

namespace waitlab::sim {
namespace {

struct TimingSummary {
  int64_t calls = 0;
  int64_t total_ns = 0;
  int64_t max_ns = 0;
};

void count_wait(const ServerWait& wait, TimingSummary& timing) {
  const int64_t duration_ns = wait.ended_ns - wait.began_ns + kClockSlackNs;
  timing = {timing.calls + 1, timing.total_ns + duration_ns, std::max(timing.max_ns, duration_ns)};
}

// The most that the row may say.
TimingSummary true_timing(const AnswerRow& row, const ServerTruth& truth) {
  TimingSummary timing;
  const std::string event = row.event();
  const auto waits = truth.waits_of(static_cast<int32_t>(row.integer("pid")));
  for (const ServerWait* wait : waits) {
    if (is_same_event(*wait, event)) count_wait(*wait, timing);
  }
  if (!event.starts_with("Lock:")) return timing;
  TimingSummary spells;
  for (const ServerWait& spell : with_lock_spells_joined(waits)) {
    if (spell.event == event) count_wait(spell, spells);
  }
  return {timing.calls, std::max(timing.total_ns, spells.total_ns), spells.max_ns};
}

// The first bucket is below 1,024 ns, and each of the others is twice as wide as the last.
std::string disagreement(const TimingSummary& given, const std::string& histogram) {
  if (double(given.max_ns + 1) * double(given.calls) < double(given.total_ns)) {
    return "a maximum below its mean";
  }
  int64_t counted = 0;
  int last_used = -1;
  int bucket = 0;
  for (const auto count : absl::StrSplit(histogram, absl::ByAnyChar("{,}"), absl::SkipEmpty())) {
    counted += std::strtoll(count.data(), nullptr, 10);
    if (count != "0") last_used = bucket;
    ++bucket;
  }
  if (bucket == 0 || given.calls == 0) return "";
  if (counted != given.calls)
    return absl::StrCat(counted, " calls in its histogram, not ", given.calls);
  const int wanted = std::min(int(std::bit_width(uint64_t(given.max_ns) >> 10)), bucket - 1);
  return last_used == wanted ? ""
                             : absl::StrCat("its maximum in bucket ", last_used, ", not ", wanted);
}

std::string fault_in(const AnswerRow& row, int32_t reader_pid, const ServerTruth& truth) {
  const TimingSummary given = {row.integer("calls"), row.duration_ns("total_time_ms", 1e6),
                               row.duration_ns("max_time_us", 1e3)};
  const TimingSummary most = true_timing(row, truth);
  if (given.calls > most.calls)
    return absl::StrCat(given.calls, " calls, of the ", most.calls, " that it made");
  if (given.total_ns > most.total_ns || given.max_ns > most.max_ns)
    return "more time than it waited";
  return row.integer("pid") == reader_pid ? disagreement(given, row.text("histogram")) : "";
}

Verdict check_timing_rows_true(const Evidence& evidence) {
  Verdict verdict = Verdict::nothing_to_check("none was read");
  for (const Answer* answer : evidence.server.answers) {
    if (!reads_whole(*answer, "pg_stat_wait_event_timing")) continue;
    for (size_t index = 0; index < answer->rows.size(); ++index) {
      const AnswerRow row(*answer, index);
      const std::string fault = fault_in(row, answer->pid, evidence.server);
      if (!fault.empty()) {
        return Verdict::violated(
            absl::StrCat("pid ", row.text("pid"), "'s row for ", row.event(), " has ", fault));
      }
      verdict = Verdict::held();
    }
  }
  return verdict;
}

}  // namespace

Property timing_rows_true() { return {"timing-rows-true", check_timing_rows_true}; }

}  // namespace waitlab::sim
