// Decimal text to and from scaled integers. No double is involved, so every digit survives.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace waitlab {

struct ScaledDecimal {
  int64_t value = 0;
  bool rounded = false;  // The text had digits finer than the scale.
};

// An unsigned number such as "12", "0.25" or "1.5e-3", times 10^scale. `mark` is the decimal mark.
// Returns nothing for other text and on overflow.
std::optional<ScaledDecimal> parse_decimal(std::string_view text, int scale, char mark = '.');

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Digits with an optional sign. Returns nothing for other text and on overflow. It is flattened so
// that the compiler knows the base.
[[gnu::flatten]] inline std::optional<int64_t> parse_integer(std::string_view text) {
  if (text.starts_with('+') && text.size() > 1 && is_digit(text[1])) text.remove_prefix(1);
  int64_t value = 0;
  const char* const end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

// Each needs kNumberBytesMax of room and returns the end of what it wrote.
inline constexpr size_t kNumberBytesMax = 48;
char* put_integer(char* out, int64_t value);
// value / 10^scale, without trailing zeros or an exponent. The scale is at most 18.
char* put_decimal(char* out, int64_t value, int scale);
char* put_microseconds(char* out, int64_t time_ns);

void append_integer(std::string& out, int64_t value);
void append_decimal(std::string& out, int64_t value, int scale);

}  // namespace waitlab
