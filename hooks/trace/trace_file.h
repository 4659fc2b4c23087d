// Cuts one trace file into records, and tells its rows from what surrounds them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "hooks/trace/row_parser.h"
#include "hooks/trace/text_decoder.h"

namespace waitlab {

// Whoever collects what the files hold. Each call may fail through `where`.
class TraceFileSink {
 public:
  virtual ~TraceFileSink() = default;
  virtual void add_row(int32_t pid, const Row& row, const FileLine& where) = 0;
  virtual void add_unfinished_wait(const ParsedRow& wait) = 0;
  // What follows "#@" on a line that starts so.
  virtual void add_annotation(std::string_view text, const FileLine& where) = 0;
};

class TraceFile {
 public:
  // The three must outlive this object.
  TraceFile(std::string_view file_name, NameTable& names, TraceFileSink& sink)
      : sink_(sink), where_{file_name}, parser_(names, where_) {}

  // The next bytes, cut anywhere.
  void feed(std::string_view bytes);
  void finish();

 private:
  // The lines since the last table that were none of its own.
  struct Titles {
    size_t count = 0;
    size_t damaged_line = 0;  // One that only a header after it can excuse as a title.
    std::string likely_cause;
    bool has_trace_words = false;
  };

  void take_line(std::string_view line);
  void continue_record(std::string_view line);
  bool starts_table_with_row(std::string_view line);
  void begin_table(const TraceLayout& layout);
  void take_record(std::string_view record);
  ParsedRow parse_row(std::string_view record, Fields fields);
  bool take_other_line(std::string_view line);
  void check_field_count(Fields fields) const;
  void refuse_damaged_row() const;
  [[noreturn]] void refuse_titles(size_t line, std::string_view finding) const;

  TraceFileSink& sink_;
  FileLine where_;  // The first line of the current record.
  RowParser parser_;
  TextDecoder decoder_;
  FieldSplitter splitter_;
  std::optional<TraceLayout> layout_;  // Absent outside a table.
  std::string partial_line_;
  std::string open_record_;  // The lines so far of a record with a line break inside quotes.
  std::string ascii_line_;
  Titles titles_;
  size_t line_count_ = 0;
  int64_t table_row_count_ = 0;
  bool had_table_ = false;
  bool at_end_ = false;
};

}  // namespace waitlab
