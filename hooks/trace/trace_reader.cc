#include "hooks/trace/trace_reader.h"

#include <algorithm>
#include <utility>

#include "hooks/trace/decimal.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/row_parser.h"
#include "hooks/trace/text_decoder.h"
#include "hooks/trace/trace_builder.h"
#include "hooks/trace/trace_limits.h"

namespace waitlab {
namespace {

constexpr std::string_view kUtf8ByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kExpectedHeader =
    "expected a header such as owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,"
    "query_id,depth, or rows with those columns";

// Blank lines, a spreadsheet's empty rows, the rules of psql's tables, and comments.
bool holds_no_data(std::string_view line) {
  return line.find_first_not_of(" \t,;|\"+-=:`\x1a") == std::string_view::npos ||
         line.starts_with('#');
}

// The count in psql's footer, "(12 rows)".
std::optional<int64_t> footer_row_count(std::string_view line) {
  line = trim_blanks(line);
  if (!line.starts_with('(') || !(line.ends_with(" rows)") || line.ends_with(" row)"))) {
    return std::nullopt;
  }
  return parse_integer(line.substr(1, line.find(' ') - 1));
}

// Whether a line that is no row could be the remains of one, rather than a title.
bool resembles_row(std::string_view line) {
  line = trim_blanks(line);
  const size_t last = line.find_last_of(",\t;|");
  return last != std::string_view::npos && std::count(line.begin(), line.end(), line[last]) >= 2 &&
         parse_integer(trim_blanks(line.substr(last + 1)));
}

void refuse_other_formats(std::string_view line, const FileLine& where) {
  if (line.starts_with("-[ RECORD ")) {
    where.fail("this is psql's expanded output; turn it off with \\x, or use psql --csv");
  }
  if (line.starts_with("PK\x03\x04")) {
    where.fail("this is a zip archive or a workbook; unpack it, or save the sheet as CSV");
  }
  if (line.find('\0') != std::string_view::npos) {
    where.fail("this is not text: expected CSV, plain or compressed once with gzip");
  }
}

}  // namespace

// Cuts one file into records, and tells rows from what surrounds them.
class TraceReader::File {
 public:
  File(TraceBuilder& builder, std::string_view name)
      : builder_(builder), where_{builder.add_file(name)}, parser_(builder.names(), where_) {}

  void feed(std::string_view bytes) {
    std::string_view text = decoder_.decode(bytes);
    while (!text.empty()) {
      if (layout_ && layout_->is_plain()) take_plain_rows(text);
      const size_t end = text.find('\n');
      const std::string_view piece = text.substr(0, end);
      if (partial_line_.size() + piece.size() > kTraceLineBytesMax) {
        FileLine{where_.file, line_count_ + 1}.fail("the line is longer than the limit of " +
                                                    std::to_string(kTraceLineBytesMax) + " bytes");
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

  void finish() {
    at_end_ = true;
    if (!partial_line_.empty()) take_line(partial_line_);
    const FileLine whole_file{where_.file};
    if (decoder_.is_mid_character()) whole_file.fail("the file is cut off inside a character");
    if (!open_record_.empty()) where_.fail("a quote opens here and never closes");
    if (!had_table_) {
      whole_file.fail((title_count_ == 0 ? "the file is empty; " : "this is not a trace: ") +
                      std::string(kExpectedHeader));
    }
    refuse_damaged_row();
    parser_.finish();
  }

 private:
  void take_plain_rows(std::string_view& text) {
    if (!partial_line_.empty() || !open_record_.empty()) return;
    ParsedRow parsed;
    while (true) {
      where_.line = line_count_ + 1;
      const size_t size = parser_.parse_plain(text, parsed);
      if (size == 0) return;
      builder_.add(parsed.pid, parsed.row, where_);
      text.remove_prefix(size);
      ++line_count_;
      ++table_row_count_;
    }
  }

  void take_line(std::string_view line) {
    ++line_count_;
    if (open_record_.empty()) {
      where_.line = line_count_;
      // Files that were joined with cat keep their marks.
      if (line.starts_with(kUtf8ByteOrderMark)) line.remove_prefix(kUtf8ByteOrderMark.size());
      if (layout_ || starts_table_with_row(line)) take_record(*layout_, line);
      return;
    }
    open_record_.append("\n").append(line);
    if (open_record_.size() > kTraceLineBytesMax) {
      where_.fail("a quote opens here and does not close within the limit of " +
                  std::to_string(kTraceLineBytesMax) + " bytes");
    }
    // Splitting only once the quote can have closed keeps the work linear.
    if (layout_ && std::count(line.begin(), line.end(), '"') % 2 == 1) {
      take_record(*layout_, std::exchange(open_record_, {}));
    }
  }

  // Takes a line outside any table. True if it is the first row of a table without a header.
  bool starts_table_with_row(std::string_view line) {
    refuse_other_formats(line, where_);
    if (take_header(line) || holds_no_data(line) || footer_row_count(line)) return false;
    layout_ = layout_from_first_row(line, where_);
    if (layout_) {
      refuse_damaged_row();
      begin_table();
      return true;
    }
    if (damaged_line_ == 0 && resembles_row(line)) damaged_line_ = where_.line;
    if (++title_count_ > kTraceTitleLinesMax) {
      where_.fail("no trace within " + std::to_string(kTraceTitleLinesMax) +
                  " lines: " + std::string(kExpectedHeader));
    }
    return false;
  }

  bool take_header(std::string_view line) {
    const std::optional<TraceLayout> layout = layout_from_header(line, where_);
    if (!layout) return false;
    layout_ = layout;
    begin_table();
    return true;
  }

  void begin_table() {
    had_table_ = true;
    table_row_count_ = 0;
    title_count_ = 0;
    damaged_line_ = 0;
  }

  void refuse_damaged_row() const {
    if (damaged_line_ == 0) return;
    FileLine{where_.file, damaged_line_}.fail("this looks like a damaged row: " +
                                              std::string(kExpectedHeader));
  }

  void take_record(const TraceLayout& layout, std::string_view record) {
    if (record.starts_with('#') && !resembles_row(record)) return;
    const FieldSplitter::Outcome outcome = splitter_.split(record, layout.delimiter);
    if (outcome == FieldSplitter::Outcome::kOpenQuote) {
      open_record_ = record;
      return;
    }
    if (outcome == FieldSplitter::Outcome::kTextAfterQuote) {
      where_.fail("text follows a closing quote; a quote inside a field is written twice");
    }
    const Fields fields = splitter_.fields();
    const bool has_seq = fields.size() == layout.field_count &&
                         ends_in_digit(layout.field(fields, TraceColumn::kSeq));
    if (!has_seq && take_other_line(record)) return;
    check_field_count(layout, fields);
    const ParsedRow parsed = parser_.parse(layout, fields);
    builder_.add(parsed.pid, parsed.row, where_);
    ++table_row_count_;
  }

  static bool ends_in_digit(std::string_view text) {
    return !text.empty() && text.back() >= '0' && text.back() <= '9';
  }

  // True if a line inside a table is something other than a row.
  bool take_other_line(std::string_view line) {
    if (take_header(line) || holds_no_data(line)) return true;
    const std::optional<int64_t> promised = footer_row_count(line);
    if (!promised) return false;
    if (*promised != table_row_count_) {
      where_.fail("psql printed " + std::to_string(*promised) + " rows, but the table above has " +
                  std::to_string(table_row_count_));
    }
    layout_.reset();
    return true;
  }

  void check_field_count(const TraceLayout& layout, Fields fields) const {
    if (fields.size() >= layout.field_count &&
        std::all_of(fields.begin() + static_cast<ptrdiff_t>(layout.field_count), fields.end(),
                    [](std::string_view field) { return field.empty(); })) {
      return;
    }
    std::string cause = "expected " + std::to_string(layout.field_count) + " fields but found " +
                        std::to_string(fields.size());
    if (fields.size() > layout.field_count) {
      cause += "; a value that holds the delimiter, such as a decimal comma, needs quotes";
    } else if (at_end_) {
      cause += "; the file seems to be cut off";
    }
    where_.fail(cause);
  }

  TraceBuilder& builder_;
  FileLine where_;  // The first line of the current record.
  RowParser parser_;
  TextDecoder decoder_;
  FieldSplitter splitter_;
  std::optional<TraceLayout> layout_;  // Absent outside a table.
  std::string partial_line_;
  std::string open_record_;  // The lines so far of a record with a line break inside quotes.
  size_t line_count_ = 0;
  size_t title_count_ = 0;
  size_t damaged_line_ = 0;  // A line that only a header after it can excuse as a title.
  int64_t table_row_count_ = 0;
  bool had_table_ = false;
  bool at_end_ = false;
};

TraceReader::TraceReader() : builder_(std::make_unique<TraceBuilder>()) {}

TraceReader::~TraceReader() = default;

void TraceReader::begin_file(std::string_view file_name) {
  if (file_) file_->finish();
  file_ = std::make_unique<File>(*builder_, file_name);
}

void TraceReader::feed(std::string_view bytes) { file_->feed(bytes); }

Trace TraceReader::finish() && {
  if (file_) file_->finish();
  return std::move(*builder_).finish();
}

Trace parse_trace(std::string_view text, std::string_view file_name) {
  TraceReader reader;
  reader.begin_file(file_name);
  reader.feed(text);
  return std::move(reader).finish();
}

}  // namespace waitlab
