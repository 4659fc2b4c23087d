#include "hooks/trace/trace_file.h"

#include <algorithm>
#include <utility>

#include "hooks/trace/decimal.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/psql_output.h"
#include "hooks/trace/trace_limits.h"

namespace waitlab {
namespace {

constexpr std::string_view kUtf8ByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kAnnotationMark = "#@";
constexpr std::string_view kExpectedTable =
    "expected a header such as owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,"
    "query_id,depth, or rows with those columns, as from pg_get_wait_event_trace()";
constexpr std::string_view kExpectedSeparators =
    "; a row is a line (\\pset recordsep), with commas, tabs, semicolons or pipes between its "
    "fields (\\pset fieldsep, csv_fieldsep and border; COPY's DELIMITER) and in no value (\\pset "
    "null)";

// Blank lines, a spreadsheet's empty rows, the rules of psql's tables, and comments.
bool holds_no_data(std::string_view line) {
  return line.find_first_not_of(" \t,;|\"+-=:`\x1a") == std::string_view::npos ||
         line.starts_with('#');
}

// Whether a line that is no row could be the remains of one, rather than a title.
bool resembles_row(std::string_view line) {
  line = trim_blanks(line);
  const size_t last = line.find_last_of(",\t;|");
  if (last == std::string_view::npos) return false;
  FieldSplitter splitter;
  splitter.split(line, line[last]);
  const Fields fields = splitter.fields();
  const auto is_number = [](std::string_view field) { return parse_integer(field).has_value(); };
  if (std::count_if(fields.begin(), fields.end(), is_number) >= 4) return true;
  return std::count(line.begin(), line.end(), line[last]) >= 2 &&
         is_number(trim_blanks(line.substr(last + 1)));
}

bool has_trace_words(std::string_view line) {
  return line.find("timestamp_ns") != line.npos || line.find(kMarkerType) != line.npos;
}

}  // namespace

void TraceFile::feed(std::string_view bytes) {
  std::string_view text = decoder_.decode(bytes);
  while (!text.empty()) {
    const size_t end = text.find('\n');
    const std::string_view piece = text.substr(0, end);
    if (partial_line_.size() + piece.size() > kTraceLineBytesMax) {
      FileLine{where_.file, line_count_ + 1}.fail("the line is longer than the limit of " +
                                                  std::to_string(kTraceLineBytesMax) +
                                                  " bytes; a row is a line (\\pset recordsep)");
    }
    if (end == std::string_view::npos) {
      partial_line_.append(piece);
      return;
    }
    take_line(partial_line_.empty() ? piece : partial_line_.append(piece));
    partial_line_.clear();
    text.remove_prefix(end + 1);
  }
}

void TraceFile::finish() {
  at_end_ = true;
  if (!partial_line_.empty()) take_line(partial_line_);
  const FileLine whole_file{where_.file};
  if (decoder_.is_mid_character()) whole_file.fail("the file is cut off inside a character");
  if (!open_record_.empty()) where_.fail("a quote opens here and never closes");
  if (!had_table_) {
    if (titles_.count == 0) whole_file.fail("the file is empty; " + std::string(kExpectedTable));
    refuse_titles(0, "this is not a trace");
  }
  refuse_damaged_row();
  parser_.finish();
}

void TraceFile::take_line(std::string_view line) {
  ++line_count_;
  if (!open_record_.empty()) return continue_record(line);
  where_.line = line_count_;
  // Files that were joined with cat keep their marks.
  if (line.starts_with(kUtf8ByteOrderMark)) line.remove_prefix(kUtf8ByteOrderMark.size());
  if (line.starts_with(kAnnotationMark)) {
    return sink_.add_annotation(line.substr(kAnnotationMark.size()), where_);
  }
  if ((!layout_ || layout_->delimiter == '|') && has_unicode_borders(line)) {
    line = ascii_line_ = with_ascii_borders(line);
  }
  if (layout_ || starts_table_with_row(line)) take_record(line);
}

void TraceFile::continue_record(std::string_view line) {
  open_record_.append("\n").append(line);
  if (open_record_.size() > kTraceLineBytesMax) {
    where_.fail("a quote opens here and does not close within the limit of " +
                std::to_string(kTraceLineBytesMax) + " bytes");
  }
  // Splitting only once the quote can have closed keeps the work linear.
  if (std::count(line.begin(), line.end(), '"') % 2 == 1) {
    take_record(std::exchange(open_record_, {}));
  }
}

// Takes a line outside any table. True if it is the first row of a table without a header.
bool TraceFile::starts_table_with_row(std::string_view line) {
  if (const std::optional<std::string> format = other_format_of(line)) where_.fail(*format);
  if (const std::optional<TraceLayout> layout = layout_from_header(line, where_)) {
    begin_table(*layout);
    return false;
  }
  if (holds_no_data(line) || footer_row_count(line) || is_psql_remark(line)) return false;
  if (const std::optional<TraceLayout> layout = layout_from_first_row(line, where_)) {
    refuse_damaged_row();
    begin_table(*layout);
    return true;
  }
  if (titles_.damaged_line == 0 && resembles_row(line)) titles_.damaged_line = where_.line;
  if (titles_.likely_cause.empty()) titles_.likely_cause = likely_cause_of(line);
  titles_.has_trace_words = titles_.has_trace_words || has_trace_words(line);
  if (++titles_.count > kTraceTitleLinesMax) {
    refuse_titles(where_.line, "no trace within " + std::to_string(kTraceTitleLinesMax) + " lines");
  }
  return false;
}

void TraceFile::begin_table(const TraceLayout& layout) {
  layout_ = layout;
  parser_.begin_table();
  had_table_ = true;
  table_row_count_ = 0;
  titles_ = {};
}

// REQUIRES: a table has begun.
void TraceFile::take_record(std::string_view record) {
  if (record.starts_with('#') && !resembles_row(record)) return;
  const FieldSplitter::Outcome outcome = splitter_.split(record, layout_->delimiter);
  if (outcome == FieldSplitter::Outcome::kOpenQuote) {
    open_record_ = record;
    return;
  }
  if (outcome == FieldSplitter::Outcome::kTextAfterQuote) {
    where_.fail("text follows a closing quote; a quote inside a field is written twice");
  }
  const Fields fields = splitter_.fields();
  const std::string_view seq =
      fields.size() == layout_->field_count ? layout_->field(fields, TraceColumn::kSeq) : "";
  if ((seq.empty() || !is_digit(seq.back())) && take_other_line(record)) return;

  const ParsedRow parsed = parse_row(record, fields);
  parsed.is_unfinished ? sink_.add_unfinished_wait(parsed)
                       : sink_.add_row(parsed.pid, parsed.row, where_);
  ++table_row_count_;
}

ParsedRow TraceFile::parse_row(std::string_view record, Fields fields) {
  try {
    if (fields.size() != layout_->field_count) check_field_count(fields);
    return parser_.parse(*layout_, fields);
  } catch (const InputError& error) {
    throw InputError(error.what() + likely_cause_of(record));
  }
}

// True if a line inside a table is something other than a row.
bool TraceFile::take_other_line(std::string_view line) {
  if (const std::optional<TraceLayout> layout = layout_from_header(line, where_)) {
    begin_table(*layout);
    return true;
  }
  if (holds_no_data(line) || is_psql_remark(line)) return true;
  const std::optional<int64_t> promised = footer_row_count(line);
  if (!promised) return false;
  if (*promised != table_row_count_) {
    where_.fail("psql printed " + std::to_string(*promised) + " rows, but the table above has " +
                std::to_string(table_row_count_));
  }
  layout_.reset();
  return true;
}

void TraceFile::check_field_count(Fields fields) const {
  const size_t expected_count = layout_->field_count;
  if (fields.size() > expected_count &&
      std::all_of(fields.begin() + static_cast<ptrdiff_t>(expected_count), fields.end(),
                  [](std::string_view field) { return field.empty(); })) {
    return;
  }
  std::string cause = "expected " + std::to_string(expected_count) + " fields but found " +
                      std::to_string(fields.size());
  if (fields.size() > expected_count) {
    cause +=
        "; a value that holds the delimiter, such as a decimal comma or the text of \\pset null, "
        "needs quotes";
  } else if (at_end_) {
    cause += "; the file seems to be cut off";
  } else if (fields.size() == 1) {
    cause += "; if psql wrote this between two tables, leave out \\pset title and \\set ECHO";
  }
  where_.fail(cause);
}

void TraceFile::refuse_damaged_row() const {
  if (titles_.damaged_line != 0)
    refuse_titles(titles_.damaged_line, "this looks like a damaged row");
}

void TraceFile::refuse_titles(size_t line, std::string_view finding) const {
  std::string cause = std::string(finding).append(": ").append(kExpectedTable);
  cause.append(titles_.likely_cause);
  if (titles_.likely_cause.empty() && titles_.has_trace_words) cause.append(kExpectedSeparators);
  FileLine{where_.file, line}.fail(cause);
}

}  // namespace waitlab
