#include "report/replay_report.h"

#include "report/json.h"
#include "report/text.h"

namespace waitlab::report {

void print_text(const ReplayReport& report, std::ostream& out) {
  for (size_t index = 0; index < report.held.backends.size(); ++index) {
    const BackendTrace& backend = report.held.backends[index];
    const size_t fed_count = report.given.backends[index].rows.size();
    out << "pid " << backend.pid << ": " << count_of(fed_count, "record") << " written, "
        << format_count(fed_count - backend.rows.size()) << " overwritten\n";
    Table table("rrlrrr", {"seq", "timestamp_ns", "event", "duration", "query_id", "depth"});
    for (const Row& row : backend.rows) {
      table.add_row({std::to_string(row.seq), std::to_string(row.timestamp_ns),
                     report.held.names[row.name].label(),
                     row.is_wait() ? format_duration(row.value) : "",
                     row.query_id() != 0 ? std::to_string(row.value) : "",
                     row.depth != 0 ? std::to_string(row.depth) : ""});
    }
    table.print(out, "  ");
  }
}

void print_json(const ReplayReport& report, std::ostream& out) {
  const auto record_json = [&](const Row& row) -> Json {
    return {{"seq", row.seq},
            {"timestamp_ns", row.timestamp_ns},
            {"wait_event_type", report.held.names[row.name].type},
            {"wait_event", report.held.names[row.name].event},
            {"duration_ns", row.duration_ns()},
            {"query_id", row.query_id()},
            {"depth", row.depth}};
  };
  Json backends = Json::array();
  for (size_t index = 0; index < report.held.backends.size(); ++index) {
    const auto& [pid, rows] = report.held.backends[index];
    backends.push_back({{"owner_pid", pid},
                        {"overwritten", report.given.backends[index].rows.size() - rows.size()},
                        {"records", json_list(rows, record_json)}});
  }
  print_document({{"backends", std::move(backends)}}, out);
}

}  // namespace waitlab::report
