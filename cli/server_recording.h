// The client's side of a recording. pg_waitlab writes the file's text; this adds the names of
// relations, which a waiting process cannot look up. Failures are InputErrors.
#pragma once

#include <map>

#include "cli/server_connection.h"
#include "hooks/trace/trace_notes.h"

namespace waitlab::cli {

class ServerRecording {
 public:
  using Write = std::function<void(std::string_view)>;

  // Begins to record. It ends with the connection at the latest.
  ServerRecording(ServerConnection& connection, bool with_sql, Write write);

  void read();
  void end();

  [[nodiscard]] uint64_t record_count() const { return record_count_; }
  // These two: after end().
  [[nodiscard]] const TraceNotes::End& totals() const { return totals_; }
  [[nodiscard]] uint64_t unnamed_relation_count() const;

 private:
  void call(const std::string& function, const std::vector<std::string>& parameters = {});
  void take_note(std::string_view text);
  void name_relations(ServerConnection& connection, uint32_t database);

  ServerConnection& connection_;
  Write write_;
  std::string schema_;
  uint32_t database_ = 0;
  uint64_t record_count_ = 0;
  TraceNotes::End totals_;
  std::map<RelationKey, bool> is_named_;
  bool has_new_relation_ = false;
};

}  // namespace waitlab::cli
