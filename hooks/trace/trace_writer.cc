#include "hooks/trace/trace_writer.h"

#include <ostream>

#include "hooks/trace/csv.h"
#include "hooks/trace/decimal.h"

namespace waitlab {

void write_trace_csv(const Trace& trace, std::ostream& out) {
  const bool has_scopes = trace.has_scopes();
  const std::vector<std::string> names = csv_names(trace.names);
  std::string text = "owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,";
  text += has_scopes ? "depth,scope,link\n" : "depth\n";
  for (const BackendTrace& backend : trace.backends) {
    for (const Row& row : backend.rows) {
      append_integer(text, backend.pid);
      append_integer(text += ',', row.seq);
      append_integer(text += ',', row.timestamp_ns);
      (text += ',') += names[row.name];
      append_decimal(text += ',', row.duration_ns(), 3);
      append_integer(text += ',', row.query_id());
      append_integer(text += ',', row.depth);
      if (has_scopes) {
        text.append(",").append(scope_name(row.scope)).append(",");
        if (row.link != kNoLink) append_integer(text, row.link);
      }
      write_when_full(text += '\n', out);
    }
  }
  out << text;
}

std::vector<std::string> csv_names(const NameTable& names) {
  std::vector<std::string> fields;
  fields.reserve(names.size());
  for (NameId id = 0; id < names.size(); ++id) {
    fields.push_back(csv_text(names[id].type) + ',' + csv_text(names[id].event));
  }
  return fields;
}

void write_when_full(std::string& buffer, std::ostream& out) {
  constexpr size_t kFullBytes = 65'536;
  if (buffer.size() < kFullBytes) return;
  out << buffer;
  buffer.clear();
}

}  // namespace waitlab
