#include "hooks/trace/trace_layout.h"

#include <algorithm>
#include <string>
#include <vector>

#include "hooks/trace/input_error.h"
#include "hooks/trace/trace.h"

namespace waitlab {
namespace {

constexpr std::string_view kDelimiters = ",\t;|";
// Fewer known names than this could be a title's words.
constexpr size_t kHeaderNamesMin = 3;
constexpr ptrdiff_t kRowNumbersMin = 4;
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

// Loose on purpose: a damaged number should get the row parser's message, not pass for a title.
bool looks_numeric(std::string_view field) {
  return field.find_first_of("0123456789") != std::string_view::npos &&
         field.find_first_not_of("0123456789+-.,eE") == std::string_view::npos;
}

TraceLayout map_header(Fields names, char delimiter, const FileLine& where) {
  if (std::count_if(names.begin(), names.end(), looks_numeric) >= kRowNumbersMin) {
    where.fail(
        "the header and the rows are on one line; leave \\pset recordsep as it is by default");
  }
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

// With or without a pid in front, as `attribute` and pg_wait_event_trace_by_statement() give them.
bool looks_like_totals(Fields fields) {
  if (fields.size() == 9 && looks_numeric(fields[0])) fields = fields.subspan(1);
  if (fields.size() != 8 || !looks_numeric(fields[7]) || looks_numeric(fields[5])) return false;
  constexpr std::array<std::string_view, 6> kPhases = {"pre",  "statement", "parse",
                                                       "bind", "execute",   "commit"};
  return fields[0].starts_with('<') ||
         std::find(kPhases.begin(), kPhases.end(), fields[3]) != kPhases.end();
}

// The apostrophe is a formula guard.
bool looks_like_type(std::string_view field) {
  return field.starts_with('\'') || (!field.empty() && field[0] >= 'A' && field[0] != '[');
}

// Whether the seven columns from seq to depth can start at `seq`. A marker needs no duration.
bool row_starts_at(Fields fields, size_t seq) {
  return looks_numeric(fields[seq]) && looks_numeric(fields[seq + 1]) &&
         looks_like_type(fields[seq + 2]) &&
         (looks_numeric(fields[seq + 4]) || fields[seq + 2] == kMarkerType);
}

// Up to three columns may come before seq, the last of them the pid, and scope and link after
// depth.
std::optional<TraceLayout> map_row(Fields fields, char delimiter, bool has_outer_borders) {
  constexpr size_t kLeadingCountMax = 3;
  constexpr size_t kCoreCount = 7;
  const size_t first = has_outer_borders ? 1 : 0;
  const size_t end = fields.size() - first;
  for (size_t seq = first; seq <= first + kLeadingCountMax && seq + kCoreCount <= end; ++seq) {
    const size_t trailing_count = end - seq - kCoreCount;
    if ((trailing_count != 0 && trailing_count != 2) || !row_starts_at(fields, seq)) continue;
    TraceLayout layout{.delimiter = delimiter, .field_count = fields.size()};
    if (seq > first) layout.positions[0] = seq - 1;
    for (size_t position = seq; position < end; ++position) {
      layout.positions.at(position - seq + 1) = position;
    }
    return layout;
  }
  return std::nullopt;
}

}  // namespace

void FileLine::fail(std::string_view cause) const { throw InputError(file, line, cause); }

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
  FieldSplitter splitter;
  for (const char delimiter : kDelimiters) {
    if (splitter.split(line, delimiter) != FieldSplitter::Outcome::kComplete) continue;
    const Fields fields = splitter.fields();
    if (looks_like_totals(fields)) where.fail(kTotalsAreNoTrace);
    const bool has_outer_borders = line.starts_with("| ") && line.ends_with(" |");
    if (const auto layout = map_row(fields, delimiter, has_outer_borders)) return layout;
  }
  return std::nullopt;
}

}  // namespace waitlab
