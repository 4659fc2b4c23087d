#include "hooks/trace/trace_layout.h"

#include <algorithm>
#include <string>
#include <vector>

#include "hooks/trace/input_error.h"

namespace waitlab {
namespace {

constexpr std::string_view kDelimiters = ",\t;|";
// Fewer known names than this could be a title's words.
constexpr size_t kHeaderNamesMin = 3;
constexpr std::string_view kTotalsAreNoTrace =
    "this is a table of attribution totals, not a trace; give the ring's rows, with the columns "
    "owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth";

// "Wait Event Type", "wait-event-type" and "waitEventType" all name one column.
std::string column_key(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](char letter) {
    return (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9');
  });
  return key;
}

std::optional<size_t> column_index(std::string_view name) {
  const std::string key = column_key(name);
  for (size_t index = 0; index < kTraceColumnNames.size(); ++index) {
    if (key == column_key(kTraceColumnNames[index])) return index;
  }
  return std::nullopt;
}

// Fails if `wanted` seems to be there under a misspelt name.
void refuse_misspelling(std::string_view wanted, Fields names, const FileLine& where) {
  for (const std::string_view name : names) {
    const std::string hint = suggestion(name, kTraceColumnNames);
    if (!column_index(name) && hint.find(in_quotes(wanted)) != std::string::npos) {
      where.fail("unknown column " + in_quotes(name) + hint);
    }
  }
}

TraceLayout map_header(Fields names, char delimiter, const FileLine& where) {
  TraceLayout layout{.delimiter = delimiter, .field_count = names.size()};
  std::optional<size_t> plain_pid;
  for (size_t position = 0; position < names.size(); ++position) {
    const std::string key = column_key(names[position]);
    if (key == "pid") plain_pid = position;
    const std::optional<size_t> index = column_index(names[position]);
    if (!index) continue;
    if (layout.positions[*index]) where.fail("two columns are named " + in_quotes(names[position]));
    layout.positions[*index] = position;
  }
  if (!layout.has(TraceColumn::kSeq) &&
      std::any_of(names.begin(), names.end(),
                  [](std::string_view name) { return column_key(name) == "totaltimeus"; })) {
    where.fail(kTotalsAreNoTrace);
  }
  if (!layout.has(TraceColumn::kPid)) layout.positions[0] = plain_pid;

  // Either of these two alone is taken for someone else's extra column.
  const bool has_scopes = layout.has(TraceColumn::kScope) && layout.has(TraceColumn::kLink);
  const bool has_half = layout.has(TraceColumn::kScope) != layout.has(TraceColumn::kLink);
  for (size_t index = 0; index < kTraceColumnNames.size(); ++index) {
    const auto column = static_cast<TraceColumn>(index);
    const bool is_ours = column >= TraceColumn::kScope;
    if (!layout.has(column) && (!is_ours || has_half)) {
      refuse_misspelling(kTraceColumnNames[index], names, where);
    }
    if (!layout.has(column) && !is_ours && column != TraceColumn::kPid) {
      where.fail("the header lacks the column " + in_quotes(kTraceColumnNames[index]));
    }
    if (is_ours && !has_scopes) layout.positions[index].reset();
  }
  return layout;
}

// Loose on purpose: a damaged number should get the row parser's message, not pass for a title.
bool looks_numeric(std::string_view field) {
  return field.find_first_of("0123456789") != std::string_view::npos &&
         field.find_first_not_of("0123456789+-.,eE") == std::string_view::npos;
}

bool looks_like_totals(Fields fields) {
  return fields.size() == 9 && looks_numeric(fields[0]) && looks_numeric(fields[8]) &&
         (fields[1].starts_with('<') || fields[4] == "pre" || fields[4] == "statement") &&
         !looks_numeric(fields[6]);
}

// Whether the seven columns from seq to depth can start at `seq`.
bool row_starts_at(Fields fields, size_t seq) {
  return looks_numeric(fields[seq]) && looks_numeric(fields[seq + 1]) &&
         !looks_numeric(fields[seq + 2]) && looks_numeric(fields[seq + 4]);
}

}  // namespace

void FileLine::fail(std::string_view cause) const { throw InputError(file, line, cause); }

bool TraceLayout::is_plain() const {
  for (size_t column = 0; column < field_count; ++column) {
    if (column > static_cast<size_t>(TraceColumn::kDepth) || positions[column] != column)
      return false;
  }
  return delimiter == ',';
}

std::optional<TraceLayout> layout_from_header(std::string_view line, const FileLine& where) {
  FieldSplitter splitter;
  for (const char delimiter : kDelimiters) {
    if (splitter.split(line, delimiter) != FieldSplitter::Outcome::kComplete) continue;
    const auto known =
        std::count_if(splitter.fields().begin(), splitter.fields().end(),
                      [](std::string_view name) { return column_index(name).has_value(); });
    if (static_cast<size_t>(known) >= kHeaderNamesMin) {
      return map_header(splitter.fields(), delimiter, where);
    }
  }
  return std::nullopt;
}

std::optional<TraceLayout> layout_from_first_row(std::string_view line, const FileLine& where) {
  struct Shape {
    size_t field_count;
    size_t seq_position;
  };
  // One backend's view; the same after owner_pid; after "pid,"; after "pid,name,"; with scopes.
  constexpr std::array<Shape, 5> kShapes = {{{7, 0}, {8, 1}, {9, 2}, {10, 3}, {10, 1}}};

  FieldSplitter splitter;
  for (const char delimiter : kDelimiters) {
    if (splitter.split(line, delimiter) != FieldSplitter::Outcome::kComplete) continue;
    const Fields fields = splitter.fields();
    if (looks_like_totals(fields)) where.fail(kTotalsAreNoTrace);
    for (const Shape& shape : kShapes) {
      if (fields.size() != shape.field_count || !row_starts_at(fields, shape.seq_position))
        continue;
      TraceLayout layout{.delimiter = delimiter, .field_count = fields.size()};
      if (shape.seq_position > 0) layout.positions[0] = shape.seq_position - 1;
      for (size_t position = shape.seq_position; position < fields.size(); ++position) {
        layout.positions.at(position - shape.seq_position + 1) = position;
      }
      return layout;
    }
  }
  return std::nullopt;
}

}  // namespace waitlab
