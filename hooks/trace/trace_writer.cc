#include "hooks/trace/trace_writer.h"

#include <ostream>

#include "hooks/trace/csv.h"

namespace waitlab {

void write_trace_csv(const Trace& trace, std::ostream& out) {
  const bool has_scopes = trace.has_scopes();
  std::string header =
      "owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,";
  CsvWriter csv(trace.names, header.append(has_scopes ? "depth,scope,link" : "depth"), out);
  for (const BackendTrace& backend : trace.backends) {
    for (const Row& row : backend.rows) {
      csv.integer(backend.pid);
      csv.integer(row.seq);
      csv.integer(row.timestamp_ns);
      csv.name(row.name);
      csv.microseconds(row.duration_ns());
      csv.integer(row.query_id());
      csv.integer(row.depth);
      if (has_scopes) {
        csv.word(scope_name(row.scope));
        row.link == kNoLink ? csv.word("") : csv.integer(row.link);
      }
      csv.end_row();
    }
  }
  csv.flush();
}

CsvWriter::CsvWriter(const NameTable& names, std::string_view header, std::ostream& out)
    : out_(out), buffer_(65'536, '\0') {
  for (NameId id = 0; id < names.size(); ++id) {
    names_.push_back(csv_text(names[id].type) + ',' + csv_text(names[id].event));
  }
  word(header);
  end_row();
}

void CsvWriter::flush() {
  out_.write(buffer_.data(), static_cast<std::streamsize>(size_));
  size_ = 0;
}

void CsvWriter::make_room(size_t bytes) {
  flush();
  if (bytes >= buffer_.size()) buffer_.resize(bytes + 1);
}

}  // namespace waitlab
