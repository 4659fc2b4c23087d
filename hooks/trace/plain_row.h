// A short cut for the rows that psql and waitlab write, which reads eight bytes at a time and
// splits nothing. It declines anything unusual; the general parser then reads it or explains it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace waitlab {

// A row of the eight reference columns, in their order, between commas and without quotes.
struct PlainRow {
  int64_t pid = 0;
  int64_t seq = 0;
  int64_t timestamp_ns = 0;
  int64_t duration_ns = 0;
  int64_t query_id = 0;
  int64_t depth = 0;
  std::array<uint64_t, 4> name_key{};  // The bytes of `name`, padded with zeros.
  std::string_view name;               // "type,event", not yet checked for quotes and blanks.
  bool has_decimal_point = false;
};

// Reads the line at the front of `text` and returns its size with the line feed, or 0 to decline.
size_t read_plain_row(std::string_view text, PlainRow& row);

}  // namespace waitlab
