// Writes traces as CSV with the reference patch's columns.
#pragma once

#include <algorithm>
#include <iosfwd>
#include <string>
#include <vector>

#include "hooks/trace/decimal.h"
#include "hooks/trace/trace.h"

namespace waitlab {

// A trace with scopes gets two more columns, scope and link.
void write_trace_csv(const Trace& trace, std::ostream& out);

// Gathers CSV rows into large writes. Each call adds one field.
class CsvWriter {
 public:
  CsvWriter(const NameTable& names, std::string_view header, std::ostream& out);

  void integer(int64_t value) { end_field(put_integer(room(kNumberBytesMax), value)); }
  void microseconds(int64_t time_ns) {
    end_field(put_microseconds(room(kNumberBytesMax), time_ns));
  }
  // For our own words, which need no quotes.
  void word(std::string_view text) {
    end_field(std::copy(text.begin(), text.end(), room(text.size())));
  }
  // Two fields: wait_event_type and wait_event.
  void name(NameId id) { word(names_[id]); }
  void end_row() { buffer_[size_ - 1] = '\n'; }
  void flush();

 private:
  // With a byte to spare for the comma.
  char* room(size_t bytes) {
    if (size_ + bytes >= buffer_.size()) make_room(bytes);
    return &buffer_[size_];
  }
  void make_room(size_t bytes);
  void end_field(char* end) {
    *end = ',';
    size_ = end + 1 - buffer_.data();
  }

  std::ostream& out_;
  std::vector<std::string> names_;
  std::string buffer_;
  size_t size_ = 0;
};

}  // namespace waitlab
