#include "hooks/trace/decimal.h"

#include <algorithm>
#include <array>
#include <charconv>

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

void append_integer(std::string& out, int64_t value) {
  std::array<char, 20> digits;
  const char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  out.append(digits.data(), end - digits.data());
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
