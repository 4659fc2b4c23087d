#include "sim/live/wire.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace waitlab::sim::live {
namespace {

constexpr uint32_t kProtocolVersion = 3 << 16;
constexpr size_t kHeaderSize = 5;
constexpr uint32_t kNullSize = UINT32_MAX;

uint32_t read_int32(std::string_view bytes) {
  uint32_t value = 0;
  for (const char byte : bytes.substr(0, 4)) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

}  // namespace

WireMessage& WireMessage::bytes(std::string_view value) {
  body_ += value;
  return *this;
}

WireMessage& WireMessage::int16(uint32_t value) {
  body_ += {static_cast<char>(value >> 8), static_cast<char>(value)};
  return *this;
}

std::string WireMessage::encoded() const {
  WireMessage whole(0);
  if (type_ != 0) whole.bytes({&type_, 1});
  return whole.int32(static_cast<uint32_t>(body_.size() + 4)).bytes(body_).body_;
}

std::string start_up_message(std::string_view application_name, std::string_view options,
                             bool is_for_replication) {
  WireMessage message(0);
  message.int32(kProtocolVersion).text("user").text("postgres");
  message.text("application_name").text(application_name).text("options").text(options);
  if (is_for_replication) message.text("replication").text("database");
  return message.text("").encoded();
}

std::string query_message(std::string_view sql) { return WireMessage('Q').text(sql).encoded(); }

std::string WireReply::field(char code) const {
  for (size_t at = 0; at < body.size() && body[at] != '\0'; at += std::strlen(&body[at]) + 1) {
    if (body[at] == code) return body.c_str() + at + 1;
  }
  return "";
}

std::vector<std::string> WireReply::columns() const {
  constexpr size_t kDetailsSize = 18;
  std::vector<std::string> names;
  for (size_t at = 2; at < body.size(); at += names.back().size() + 1 + kDetailsSize) {
    names.emplace_back(&body[at]);
  }
  return names;
}

Row WireReply::row() const {
  Row values;
  std::string_view rest = std::string_view(body).substr(std::min<size_t>(2, body.size()));
  while (rest.size() >= 4) {
    const uint32_t size = read_int32(rest);
    values.emplace_back(rest.substr(4, size == kNullSize ? 0 : size));
    rest.remove_prefix(4 + values.back().size());
  }
  return values;
}

void ReplyReader::add(std::string_view bytes) {
  bytes_.erase(0, std::exchange(taken_size_, 0));
  bytes_ += bytes;
}

std::optional<WireReply> ReplyReader::next() {
  const std::string_view rest = std::string_view(bytes_).substr(taken_size_);
  if (rest.size() < kHeaderSize) return std::nullopt;
  const size_t whole_size = std::max(size_t{1} + read_int32(rest.substr(1)), kHeaderSize);
  if (rest.size() < whole_size) return std::nullopt;
  taken_size_ += whole_size;
  return WireReply{rest[0], std::string(rest.substr(kHeaderSize, whole_size - kHeaderSize))};
}

}  // namespace waitlab::sim::live
