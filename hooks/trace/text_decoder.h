// Turns a file's bytes into UTF-8 with LF line ends, wherever its chunks happen to be cut.
#pragma once

#include <iconv.h>

#include <memory>
#include <string>
#include <string_view>

namespace waitlab {

// Converts UTF-16 that has a byte order mark, and maps CRLF and CR to LF.
class TextDecoder {
 public:
  // The result is valid until the next call, and while `bytes` lives.
  std::string_view decode(std::string_view bytes);

  // Whether the bytes so far end inside a character.
  [[nodiscard]] bool is_mid_character() const { return !held_.empty(); }

 private:
  using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

  std::string_view choose_encoding(std::string_view bytes);
  std::string_view convert_utf16(std::string_view bytes);
  std::string_view convert_line_ends(std::string_view text);

  bool knows_encoding_ = false;
  Converter utf16_{nullptr, iconv_close};  // Null for UTF-8.
  std::string held_;                       // The start of a byte order mark or of a character.
  bool after_carriage_return_ = false;
  std::string first_chunk_;
  std::string utf8_;
  std::string lines_;
};

}  // namespace waitlab
