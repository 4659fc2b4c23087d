#include "sim/check/server_truth.h"

#include <absl/strings/str_cat.h>

#include <cmath>

#include "hooks/trace/input_error.h"

namespace waitlab::sim {

std::string AnswerRow::text(std::string_view column) const {
  const size_t index = std::ranges::find(answer_.columns, column) - answer_.columns.begin();
  return index < values_.size() ? values_[index] : "";
}

int64_t AnswerRow::integer(std::string_view column) const {
  return std::strtoll(text(column).c_str(), nullptr, 10);
}

int64_t AnswerRow::duration_ns(std::string_view column, double unit_ns) const {
  // A torn row may hold anything.
  return std::llround(
      std::clamp(std::strtod(text(column).c_str(), nullptr) * unit_ns, -1e18, 1e18));
}

std::string TraceRow::name() const {
  return absl::StrCat("row ", seq, " of pid ", pid, "'s trace");
}

bool reads_whole(const Answer& answer, std::string_view source) {
  const std::string sql = lower_case(answer.sql);
  const std::string start = "select * from " + std::string(source);
  if (!answer.sqlstate.empty() || !sql.starts_with(start)) return false;
  const std::string_view rest = std::string_view(sql).substr(start.size());
  return rest.find_first_not_of("(0123456789); ") == std::string_view::npos;
}

std::vector<TraceRow> trace_rows(const Answer& answer) {
  // A calendar clock shows decades.
  constexpr int64_t kSteadyNsMax = int64_t{1} << 58;
  const bool is_own = reads_whole(answer, "pg_backend_wait_event_trace");
  std::vector<TraceRow> rows;
  if (!is_own && !reads_whole(answer, "pg_get_wait_event_trace")) return rows;
  for (size_t index = 0; index < answer.rows.size(); ++index) {
    const AnswerRow row(answer, index);
    // A row with no number is of a wait that has not ended.
    if (row.text("seq").empty()) continue;
    rows.push_back({is_own ? answer.pid : static_cast<int32_t>(row.integer("owner_pid")),
                    row.integer("seq"), row.integer("timestamp_ns"), row.event(),
                    row.duration_ns("duration_us", 1e3)});
  }
  const auto is_steady = [](const TraceRow& it) { return it.timestamp_ns < kSteadyNsMax; };
  if (std::ranges::none_of(rows, is_steady)) rows.clear();
  return rows;
}

std::vector<const ServerWait*> ServerTruth::waits_of(int32_t pid) const {
  std::vector<const ServerWait*> found;
  for (const ServerWait& wait : *run->earlier_waits) {
    if (wait.pid == pid) found.push_back(&wait);
  }
  std::ranges::copy_if(waits_, std::back_inserter(found), [&](auto* it) { return it->pid == pid; });
  return found;
}

bool is_same_event(const ServerWait& wait, std::string_view reported) {
  const size_t name = wait.event.find(':') + 1;
  const bool is_numbered = wait.event.find_first_not_of("0123456789", name) == std::string::npos;
  // Each process knows only the names of the tranches that it has registered itself.
  const bool is_unnamed = wait.event == "LWLock:extension" || reported == "LWLock:extension";
  return is_numbered || is_unnamed ? reported.starts_with(wait.event.substr(0, name))
                                   : wait.event == reported;
}

}  // namespace waitlab::sim
