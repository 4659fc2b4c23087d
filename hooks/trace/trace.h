// A trace in memory: what the rings of some backends held, with names in place of event codes.
#pragma once

#include <waitlab/record_kinds.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace waitlab {

// The wait_event_type of every marker.
inline constexpr std::string_view kMarkerType = "Query";

// How markers and scopes are spelt in trace files. Scope::kNone is the empty string.
std::string_view marker_name(RecordKind kind);
std::string_view scope_name(Scope scope);

struct EventName {
  std::string type;
  std::string event;
  RecordKind kind = RecordKind::kWait;
  bool is_client_wait = false;

  [[nodiscard]] std::string label() const { return type + ':' + event; }
};

using NameId = uint32_t;

// Interns (wait_event_type, wait_event) pairs. Ids count up from 0 in order of first use.
class NameTable {
 public:
  NameId intern(std::string_view type, std::string_view event);
  const EventName& operator[](NameId id) const { return names_[id]; }
  [[nodiscard]] size_t size() const { return names_.size(); }

 private:
  std::deque<EventName> names_;
  std::unordered_map<std::string, NameId> ids_;
  std::string key_;  // Reused, so that finding a known name allocates nothing.
};

struct Row {
  int64_t seq = 0;
  int64_t timestamp_ns = 0;  // For a wait, the moment it ended.
  int64_t value = 0;         // A wait's duration in ns, or a marker's query id.
  int64_t link = kNoLink;    // A seq of the same backend.
  NameId name = 0;
  int32_t depth = 0;
  RecordKind kind = RecordKind::kWait;
  Scope scope = Scope::kNone;

  [[nodiscard]] bool is_wait() const { return kind == RecordKind::kWait; }
  [[nodiscard]] int64_t duration_ns() const { return is_wait() ? value : 0; }
  [[nodiscard]] int64_t query_id() const { return is_wait() ? 0 : value; }
  bool operator==(const Row&) const = default;
};

struct BackendTrace {
  int32_t pid = 0;
  std::vector<Row> rows;  // In strictly ascending seq. A missing seq is a lost record.
};

struct TraceNotes;

struct Trace {
  NameTable names;
  // In ascending pid. A pid that was recorded twice has an entry for each recording.
  std::vector<BackendTrace> backends;
  std::shared_ptr<const TraceNotes> notes;  // Null unless it was read from files.

  // Whether any row has a scope, which is what the exact rule needs.
  [[nodiscard]] bool has_scopes() const;
};

}  // namespace waitlab
