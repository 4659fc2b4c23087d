// Decimal text to and from scaled integers. No double is involved, so every digit survives.
#pragma once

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

// Digits with an optional sign. Returns nothing for other text and on overflow.
std::optional<int64_t> parse_integer(std::string_view text);

// Each needs kNumberBytesMax of room and returns the end of what it wrote. The time is not
// negative.
inline constexpr size_t kNumberBytesMax = 32;
char* put_integer(char* out, int64_t value);
char* put_microseconds(char* out, int64_t time_ns);

void append_integer(std::string& out, int64_t value);

// Appends value / 10^scale without trailing zeros or an exponent.
void append_decimal(std::string& out, int64_t value, int scale);

}  // namespace waitlab
