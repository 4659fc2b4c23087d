// Works out a trace file's delimiter and columns from its header, or from its first row.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "hooks/trace/csv.h"

namespace waitlab {

enum class TraceColumn {
  kPid,
  kSeq,
  kTimestamp,
  kType,
  kEvent,
  kDuration,
  kQueryId,
  kDepth,
  kScope,
  kLink,
};

inline constexpr std::array<std::string_view, 10> kTraceColumnNames = {
    "owner_pid",   "seq",      "timestamp_ns", "wait_event_type", "wait_event",
    "duration_us", "query_id", "depth",        "scope",           "link"};

// A place in an input file, for messages.
struct FileLine {
  std::string_view file;
  size_t line = 0;

  [[noreturn]] void fail(std::string_view cause) const;
};

struct TraceLayout {
  char delimiter = ',';
  size_t field_count = 0;
  std::array<std::optional<size_t>, kTraceColumnNames.size()> positions;

  [[nodiscard]] bool has(TraceColumn column) const {
    return positions[static_cast<size_t>(column)].has_value();
  }
  // Empty for a column that the file lacks.
  [[nodiscard]] std::string_view field(Fields fields, TraceColumn column) const {
    const std::optional<size_t>& position = positions[static_cast<size_t>(column)];
    return position ? fields[*position] : std::string_view();
  }
};

// Each returns nothing if `line` is not of its kind, and fails if it is but cannot be used.
std::optional<TraceLayout> layout_from_header(std::string_view line, const FileLine& where);
std::optional<TraceLayout> layout_from_first_row(std::string_view line, const FileLine& where);

}  // namespace waitlab
