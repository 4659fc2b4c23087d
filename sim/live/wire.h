// The messages of PostgreSQL's protocol.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace waitlab::sim::live {

class WireMessage {
 public:
  // Type 0 is the start-up message, which has none.
  explicit WireMessage(char type) : type_(type) {}

  WireMessage& bytes(std::string_view value);
  WireMessage& text(std::string_view value) { return bytes(value).bytes(std::string(1, '\0')); }
  WireMessage& int16(uint32_t value);
  WireMessage& int32(uint32_t value) { return int16(value >> 16).int16(value); }
  [[nodiscard]] std::string encoded() const;

 private:
  char type_;
  std::string body_;
};

// `options` is as in PGOPTIONS.
std::string start_up_message(std::string_view application_name, std::string_view options,
                             bool is_for_replication = false);
std::string query_message(std::string_view sql);

// A null is empty.
using Row = std::vector<std::string>;
using Rows = std::vector<Row>;

struct WireReply {
  // Of an ErrorResponse: 'V' is the severity, 'C' the SQLSTATE and 'M' the message.
  [[nodiscard]] std::string field(char code) const;
  // Of a RowDescription, and of a DataRow.
  [[nodiscard]] std::vector<std::string> columns() const;
  [[nodiscard]] Row row() const;

  char type;
  std::string body;
};

// Splits what a server sends into replies.
class ReplyReader {
 public:
  void add(std::string_view bytes);
  // Nothing, until the next has arrived whole.
  std::optional<WireReply> next();

 private:
  std::string bytes_;
  size_t taken_size_ = 0;
};

}  // namespace waitlab::sim::live
