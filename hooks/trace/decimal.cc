#include "hooks/trace/decimal.h"

#include <algorithm>
#include <array>

namespace waitlab {
namespace {

constexpr int64_t kExponentMax = 400;

constexpr auto kPowersOfTen = [] {
  std::array<int64_t, 19> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

std::string_view take_digits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

// Adds digits * 10^exponent, rounded half up. False on overflow.
bool add_digits(ScaledDecimal& sum, std::string_view digits, int64_t exponent) {
  if (exponent < 0) {
    const int64_t kept_count = std::ssize(digits) + exponent;
    const std::string_view dropped = digits.substr(std::max<int64_t>(kept_count, 0));
    sum.rounded = sum.rounded || dropped.find_first_not_of('0') != std::string_view::npos;
    const bool rounds_up = kept_count >= 0 && dropped[0] >= '5';
    if (rounds_up && __builtin_add_overflow(sum.value, 1, &sum.value)) return false;
    digits.remove_suffix(dropped.size());
    exponent = 0;
  }
  if (digits.empty()) return true;
  int64_t value = 0;
  if (std::from_chars(digits.begin(), digits.end(), value).ec != std::errc()) return false;
  return value == 0 || (exponent < std::ssize(kPowersOfTen) &&
                        !__builtin_mul_overflow(value, kPowersOfTen[exponent], &value) &&
                        !__builtin_add_overflow(sum.value, value, &sum.value));
}

}  // namespace

// Flattened, so that the compiler knows the base.
[[gnu::flatten]] std::optional<ScaledDecimal> parse_decimal(std::string_view text, int scale,
                                                            char mark) {
  const std::string_view whole = take_digits(text);
  std::string_view fraction;
  if (text.starts_with(mark)) {
    text.remove_prefix(1);
    fraction = take_digits(text);
  }
  if (whole.empty() && fraction.empty()) return std::nullopt;

  int64_t exponent = scale;
  if (!text.empty()) {
    if (text[0] != 'e' && text[0] != 'E') return std::nullopt;
    const std::optional<int64_t> written = parse_integer(text.substr(1));
    if (!written || *written > kExponentMax || *written < -kExponentMax) return std::nullopt;
    exponent += *written;
  }
  ScaledDecimal sum;
  if (!add_digits(sum, whole, exponent)) return std::nullopt;
  if (!add_digits(sum, fraction, exponent - std::ssize(fraction))) return std::nullopt;
  return sum;
}

char* put_integer(char* out, int64_t value) {
  return std::to_chars(out, out + kNumberBytesMax / 2, value).ptr;
}

char* put_decimal(char* out, int64_t value, int scale) {
  const int64_t unit = kPowersOfTen.at(scale);
  if (value < 0 && value > -unit) *out++ = '-';
  char* const point = put_integer(out, value / unit);
  const int64_t fraction = std::max(value % unit, -(value % unit));
  if (fraction == 0) return point;
  // The unit keeps the fraction's leading zeros, and the point replaces its 1.
  char* end = put_integer(point, unit + fraction);
  *point = '.';
  while (end[-1] == '0') --end;
  return end;
}

// Flattened, so that the compiler knows the divisor.
[[gnu::flatten]] char* put_microseconds(char* out, int64_t time_ns) {
  return put_decimal(out, time_ns, 3);
}

void append_integer(std::string& out, int64_t value) {
  std::array<char, kNumberBytesMax> text;
  out.append(text.data(), put_integer(text.data(), value) - text.data());
}

void append_decimal(std::string& out, int64_t value, int scale) {
  std::array<char, kNumberBytesMax> text;
  out.append(text.data(), put_decimal(text.data(), value, scale) - text.data());
}

}  // namespace waitlab
