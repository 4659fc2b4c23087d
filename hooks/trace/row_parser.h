// Turns the fields of one file's rows into values, and notices what a spreadsheet did to them.
#pragma once

#include <array>
#include <cstdint>
#include <set>

#include "hooks/trace/plain_row.h"
#include "hooks/trace/trace.h"
#include "hooks/trace/trace_layout.h"

namespace waitlab {

struct ParsedRow {
  int32_t pid = 0;  // 0 if the file does not say.
  Row row;
};

class RowParser {
 public:
  // `where` is the caller's position in the file, which it keeps up to date.
  RowParser(NameTable& names, const FileLine& where) : names_(names), where_(where) {}

  ParsedRow parse(const TraceLayout& layout, Fields fields);

  // The same for a plain row at the front of `text`. Returns its size, or 0 to decline.
  size_t parse_plain(std::string_view text, ParsedRow& parsed);

  // Fails for damage that only shows over the whole file.
  void finish() const;

 private:
  struct PlainName {
    decltype(PlainRow::name_key) key{};
    size_t size = 0;
    NameId id = 0;
    RecordKind kind = RecordKind::kWait;
  };
  struct Sighting {
    size_t line = 0;  // 0 if there was none.
    std::string text;
  };

  [[nodiscard]] int64_t integer(std::string_view text, TraceColumn column, int64_t min,
                                int64_t max) const;
  [[nodiscard]] int64_t unusual_integer(std::string_view text, TraceColumn column) const;
  [[nodiscard]] Scope scope(std::string_view text) const;
  int64_t duration_ns(std::string_view text, char delimiter);
  NameId name(std::string_view type, std::string_view event);
  const PlainName* plain_name(const PlainRow& plain);
  void inspect_query_id(int64_t query_id);

  NameTable& names_;
  const FileLine& where_;
  std::array<PlainName, 1024> plain_names_;  // A cache, indexed by a hash of the key.

  Sighting decimal_point_;
  Sighting decimal_comma_;
  bool comma_is_decimal_ = false;  // Some comma cannot be a thousands separator.

  bool has_unrounded_query_id_ = false;
  bool has_spreadsheet_query_id_ = false;
  Sighting rounded_query_id_;
  std::set<int64_t> rounded_query_ids_;
};

}  // namespace waitlab
