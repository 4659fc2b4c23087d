// Builds one note of a recording, without allocating. docs/recording.md has the format.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace waitlab {

class NoteLine {
 public:
  // A longer value is cut.
  static constexpr size_t kValueBytesMax = 4096;

  explicit NoteLine(std::string_view kind) {
    append("#@ ");
    append(kind);
  }

  NoteLine& add(std::string_view key, int64_t value) {
    std::array<char, 20> digits;
    const char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
    return add(key, std::string_view(digits.data(), end));
  }

  // Escaping all but plain ASCII keeps a value on its line, whatever the database's encoding.
  NoteLine& add(std::string_view key, std::string_view value) {
    constexpr std::string_view kHexDigits = "0123456789ABCDEF";
    append(" ");
    append(key);
    append("=");
    for (const char character : value.substr(0, kValueBytesMax)) {
      const auto byte = static_cast<unsigned char>(character);
      if (byte == ' ') {
        append("+");
      } else if (byte > ' ' && byte < 0x7F && byte != '%' && byte != '+' && byte != '"') {
        append({&character, 1});
      } else {
        const std::array escape = {'%', kHexDigits[byte / 16], kHexDigits[byte % 16]};
        append({escape.data(), escape.size()});
      }
    }
    return *this;
  }

  std::string_view finish() {
    bytes_[size_] = '\n';
    return {bytes_.data(), size_ + 1};
  }

 private:
  // There is room for one value of the greatest length and many short ones, and always for the end.
  void append(std::string_view text) {
    size_ += text.copy(&bytes_[size_], bytes_.size() - 1 - size_);
  }

  std::array<char, 4 * kValueBytesMax> bytes_;
  size_t size_ = 0;
};

}  // namespace waitlab
