#include "hooks/trace/text_decoder.h"

#include <array>
#include <utility>

namespace waitlab {
namespace {

void append_utf8(std::string& out, uint32_t code) {
  constexpr std::array<uint32_t, 4> kLeadBits = {0x00, 0xc0, 0xe0, 0xf0};
  const int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  out += static_cast<char>(kLeadBits.at(trailing) | code >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

}  // namespace

std::string_view TextDecoder::decode(std::string_view bytes) {
  if (encoding_ == Encoding::kUndecided) bytes = take_byte_order_mark(bytes);
  return convert_line_ends(encoding_ == Encoding::kUtf8 ? bytes : convert_utf16(bytes));
}

std::string_view TextDecoder::take_byte_order_mark(std::string_view bytes) {
  constexpr std::array<std::pair<std::string_view, Encoding>, 3> kMarks = {
      {{"\xef\xbb\xbf", Encoding::kUtf8},
       {"\xff\xfe", Encoding::kUtf16Little},
       {"\xfe\xff", Encoding::kUtf16Big}}};
  if (!held_.empty()) {
    first_chunk_ = std::exchange(held_, {}).append(bytes);
    bytes = first_chunk_;
  }
  for (const auto& [mark, encoding] : kMarks) {
    if (bytes.starts_with(mark)) {
      encoding_ = encoding;
      return bytes.substr(mark.size());
    }
    if (mark.starts_with(bytes)) {
      held_ = bytes;
      return {};
    }
  }
  encoding_ = Encoding::kUtf8;
  return bytes;
}

std::string_view TextDecoder::convert_utf16(std::string_view bytes) {
  utf8_.clear();
  for (const char byte : bytes) {
    held_ += byte;
    if (held_.size() < 2) continue;
    if (encoding_ == Encoding::kUtf16Little) std::swap(held_[0], held_[1]);
    const uint32_t unit = static_cast<uint8_t>(held_[0]) << 8 | static_cast<uint8_t>(held_[1]);
    held_.clear();
    const uint32_t high = std::exchange(high_surrogate_, 0);
    if (high != 0 && (unit & 0xfc00) == 0xdc00) {
      append_utf8(utf8_, 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)));
      continue;
    }
    if (high != 0) append_utf8(utf8_, 0xfffd);
    if ((unit & 0xfc00) == 0xd800) {
      high_surrogate_ = unit;
    } else {
      append_utf8(utf8_, unit);
    }
  }
  return utf8_;
}

std::string_view TextDecoder::convert_line_ends(std::string_view text) {
  if (!after_carriage_return_ && text.find('\r') == std::string_view::npos) return text;
  lines_.clear();
  for (const char letter : text) {
    if (letter != '\n' || !after_carriage_return_) lines_ += letter == '\r' ? '\n' : letter;
    after_carriage_return_ = letter == '\r';
  }
  return lines_;
}

}  // namespace waitlab
