// Turns the fields of one file's rows into values.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "hooks/trace/duration_column.h"
#include "hooks/trace/null_marker.h"
#include "hooks/trace/query_id_column.h"
#include "hooks/trace/trace.h"
#include "hooks/trace/trace_layout.h"

namespace waitlab {

struct ParsedRow {
  int32_t pid = 0;  // 0 if the file does not say.
  Row row;
  bool is_unfinished = false;  // A wait that had not ended. It has no seq,
  int64_t wait_query_id = 0;   // and may have its statement's id.
};

class RowParser {
 public:
  // `where` is the caller's position in the file, which it keeps up to date.
  RowParser(NameTable& names, const FileLine& where) : names_(names), where_(where) {}

  // A file may hold several exports, each with its own settings.
  void begin_table() { null_marker_ = {}; }

  ParsedRow parse(const TraceLayout& layout, Fields fields);

  // Fails for damage that only shows over the whole file.
  void finish() const;

 private:
  struct KnownName {
    const EventName* name = nullptr;
    NameId id = 0;
  };

  // A column whose value mostly repeats is converted only when it changes.
  struct RecentInteger {
    std::string text = "0";
    int64_t value = 0;
  };

  int64_t repeating_integer(RecentInteger& recent, std::string_view text, TraceColumn column,
                            int64_t min, int64_t max) const;
  [[nodiscard]] int64_t integer(std::string_view text, TraceColumn column, int64_t min,
                                int64_t max) const;
  [[gnu::cold]] int64_t unusual_integer(std::string_view text, TraceColumn column, int64_t min,
                                        int64_t max) const;
  [[nodiscard]] bool is_null(std::string_view text) const;
  [[nodiscard]] Scope scope(std::string_view text) const;
  int64_t link(std::string_view text, Scope scope);
  KnownName name(std::string_view type, std::string_view event);
  KnownName intern(std::string_view type, std::string_view event);

  NameTable& names_;
  const FileLine& where_;
  std::array<KnownName, 1024> recent_names_;  // A cache, indexed by a hash.
  RecentInteger recent_pid_;
  RecentInteger recent_query_id_;
  NullMarker null_marker_;
  DurationColumn durations_;
  QueryIdColumn query_ids_;
};

}  // namespace waitlab
