#include "hooks/trace/decimal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

namespace waitlab {
namespace {

constexpr int64_t kExponentMax = 400;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string_view take_digits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool push_digit(int64_t& value, int digit) {
  return !__builtin_mul_overflow(value, 10, &value) &&
         !__builtin_add_overflow(value, digit, &value);
}

// Writes eight bytes for a value below 10^8. It splits the value into fours, pairs and digits side
// by side in one word, which is several times faster than std::to_chars.
char* put_digits(char* out, uint64_t value, bool with_leading_zeros) {
  const uint64_t fours = value / 10'000 | value % 10'000 << 32;
  const uint64_t high_pairs = (fours * 10'486 >> 20) & 0x0000007f0000007f;
  const uint64_t pairs = high_pairs | (fours - high_pairs * 100) << 16;
  const uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000f;
  const uint64_t digits = tens | (pairs - tens * 10) << 8;
  const int zero_count = with_leading_zeros ? 0 : std::countr_zero(digits | uint64_t{1} << 56) / 8;
  uint64_t text = (digits | 0x3030303030303030) >> (8 * zero_count);
  if (std::endian::native == std::endian::big) text = __builtin_bswap64(text);
  std::memcpy(out, &text, sizeof(text));
  return out + 8 - zero_count;
}

}  // namespace

std::optional<ScaledDecimal> parse_decimal(std::string_view text, int scale, char mark) {
  const std::string_view whole = take_digits(text);
  std::string_view fraction;
  if (text.starts_with(mark)) {
    text.remove_prefix(1);
    fraction = take_digits(text);
  }
  if (whole.empty() && fraction.empty()) return std::nullopt;

  // How many digits lie left of the point once the number is scaled.
  int64_t kept = static_cast<int64_t>(whole.size()) + scale;
  if (!text.empty()) {
    if (text[0] != 'e' && text[0] != 'E') return std::nullopt;
    const std::optional<int64_t> exponent = parse_integer(text.substr(1));
    if (!exponent || *exponent > kExponentMax || *exponent < -kExponentMax) return std::nullopt;
    kept += *exponent;
  }

  ScaledDecimal result;
  bool round_up = false;
  for (const std::string_view digits : {whole, fraction}) {
    for (const char digit : digits) {
      if (kept > 0 && !push_digit(result.value, digit - '0')) return std::nullopt;
      if (kept == 0) round_up = digit >= '5';
      if (kept <= 0 && digit != '0') result.rounded = true;
      --kept;
    }
  }
  for (; kept > 0; --kept) {
    if (!push_digit(result.value, 0)) return std::nullopt;
  }
  if (round_up && __builtin_add_overflow(result.value, 1, &result.value)) return std::nullopt;
  return result;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && is_digit(text[1])) text.remove_prefix(1);
  int64_t value = 0;
  const char* const end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

char* put_integer(char* out, int64_t value) {
  constexpr uint64_t kEightDigits = 100'000'000;
  *out = '-';
  out += value < 0;
  const uint64_t magnitude = value < 0 ? 0 - static_cast<uint64_t>(value) : value;
  if (magnitude < kEightDigits) return put_digits(out, magnitude, false);
  const uint64_t upper = magnitude / kEightDigits;
  if (upper >= kEightDigits) out = put_digits(out, upper / kEightDigits, false);
  out = put_digits(out, upper % kEightDigits, upper >= kEightDigits);
  return put_digits(out, magnitude % kEightDigits, true);
}

char* put_microseconds(char* out, int64_t time_ns) {
  out = put_integer(out, time_ns / 1000);
  const auto fraction = static_cast<int>(time_ns % 1000);
  out[0] = '.';
  out[1] = static_cast<char>('0' + fraction / 100);
  out[2] = static_cast<char>('0' + fraction / 10 % 10);
  out[3] = static_cast<char>('0' + fraction % 10);
  return out + (fraction != 0 ? 2 : 0) + (fraction % 100 != 0) + (fraction % 10 != 0);
}

void append_integer(std::string& out, int64_t value) {
  std::array<char, kNumberBytesMax> digits;
  out.append(digits.data(), put_integer(digits.data(), value) - digits.data());
}

void append_decimal(std::string& out, int64_t value, int scale) {
  int64_t unit = 1;
  for (int i = 0; i < scale; ++i) unit *= 10;
  if (value < 0 && value > -unit) out += '-';
  append_integer(out, value / unit);
  int64_t fraction = std::max(value % unit, -(value % unit));
  if (fraction != 0) out += '.';
  while (fraction != 0) {
    fraction *= 10;
    out += static_cast<char>('0' + fraction / unit);
    fraction %= unit;
  }
}

}  // namespace waitlab
