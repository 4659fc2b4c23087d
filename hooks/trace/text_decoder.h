// Turns a file's bytes into UTF-8 with LF line ends, wherever its chunks happen to be cut.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace waitlab {

// Drops a byte order mark, converts UTF-16 that has one, and maps CRLF and CR to LF.
class TextDecoder {
 public:
  // The result is valid until the next call, and while `bytes` lives.
  std::string_view decode(std::string_view bytes);

  // Whether the bytes so far end inside a character.
  [[nodiscard]] bool is_mid_character() const { return !held_.empty() || high_surrogate_ != 0; }

 private:
  enum class Encoding { kUndecided, kUtf8, kUtf16Little, kUtf16Big };

  std::string_view take_byte_order_mark(std::string_view bytes);
  std::string_view convert_utf16(std::string_view bytes);
  std::string_view convert_line_ends(std::string_view text);

  Encoding encoding_ = Encoding::kUndecided;
  std::string held_;  // The start of a byte order mark, or half a UTF-16 unit.
  uint32_t high_surrogate_ = 0;
  bool after_carriage_return_ = false;
  std::string first_chunk_;
  std::string utf8_;
  std::string lines_;
};

}  // namespace waitlab
