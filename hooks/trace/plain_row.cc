#include "hooks/trace/plain_row.h"

#include <bit>
#include <cstring>

namespace waitlab {
namespace {

// Seven numbers of three words each, the name and the separators fit in this, so that no read needs
// a bounds check of its own.
constexpr size_t kPlainRowReachBytes = 256;

constexpr std::array<uint64_t, 9> kPowersOfTen = {
    1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};

constexpr uint64_t in_every_byte(uint8_t byte) { return 0x0101010101010101 * uint64_t{byte}; }

// The first byte is the least significant.
uint64_t load_word(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return std::endian::native == std::endian::little ? word : __builtin_bswap64(word);
}

// Bit n is set if byte n is a comma.
uint64_t comma_bits(uint64_t word) {
  constexpr uint64_t kLow = in_every_byte(0x7f);
  const uint64_t differences = word ^ in_every_byte(',');
  const uint64_t top_bits = ~(((differences & kLow) + kLow) | differences | kLow);
  return (top_bits >> 7) * 0x0102040810204080 >> 56;
}

// 32 bytes of ones, then 32 of zeros: a mask for any size starts somewhere in here.
constexpr std::array<char, 64> kMaskBytes = [] {
  std::array<char, 64> bytes{};
  for (size_t i = 0; i < 32; ++i) bytes[i] = static_cast<char>(0xff);
  return bytes;
}();

// Each step either advances or sets failed_; the caller looks once, at the end.
class PlainCursor {
 public:
  explicit PlainCursor(const char* next) : next_(next) {}

  [[nodiscard]] const char* position() const { return next_; }
  [[nodiscard]] bool failed() const { return failed_; }

  void expect(char letter) { failed_ |= *next_++ != letter; }

  bool accept(char letter) {
    const bool found = *next_ == letter;
    next_ += found;
    return found;
  }

  [[gnu::always_inline]] int64_t number(size_t digits_max) {
    const char* const start = next_;
    uint64_t value = 0;
    if (take_digits(value) == 8 && take_digits(value) == 8) take_digits(value);
    failed_ |=
        next_ == start || static_cast<size_t>(next_ - start) > digits_max || value > INT64_MAX;
    return static_cast<int64_t>(value & INT64_MAX);
  }

  int64_t digit() {
    const auto value = static_cast<uint8_t>(*next_++ - '0');
    failed_ |= value > 9;
    return value;
  }

  // Up to three decimals, in thousandths.
  int64_t fraction() {
    uint64_t value = 0;
    const size_t count = take_digits(value);
    failed_ |= count > 3;
    return static_cast<int64_t>(value * kPowersOfTen[3 - (count & 3)]);
  }

  void name(PlainRow& row) {
    uint64_t commas = 0;
#pragma GCC unroll 4
    for (size_t word = 0; word < row.name_key.size(); ++word) {
      commas |= comma_bits(load_word(next_ + 8 * word)) << (8 * word);
    }
    const uint64_t later_commas = commas & (commas - 1);
    failed_ |= later_commas == 0;
    const size_t size = std::countr_zero(later_commas) % 32;
#pragma GCC unroll 4
    for (size_t word = 0; word < row.name_key.size(); ++word) {
      row.name_key[word] =
          load_word(next_ + 8 * word) & load_word(&kMaskBytes[32 - size + 8 * word]);
    }
    row.name = {next_, size};
    next_ += size;
  }

 private:
  // Appends up to eight digits to `value` and returns how many there were.
  [[gnu::always_inline]] size_t take_digits(uint64_t& value) {
    uint64_t word = load_word(next_) ^ in_every_byte('0');
    const uint64_t above_nine = ((word + in_every_byte(0x76)) | word) & in_every_byte(0x80);
    const size_t count = std::countr_zero(above_nine) / 8;
    // Pad with leading zeros, then join neighbouring digits, pairs and fours.
    word = word << (32 - 4 * count) << (32 - 4 * count);
    word = word * (10 << 8 | 1) >> 8;
    word = (word & 0x00ff00ff00ff00ff) * (100 << 16 | 1) >> 16;
    word = (word & 0x0000ffff0000ffff) * (uint64_t{10'000} << 32 | 1) >> 32;
    value = value * kPowersOfTen[count] + word;
    next_ += count;
    return count;
  }

  const char* next_;
  bool failed_ = false;
};

}  // namespace

size_t read_plain_row(std::string_view text, PlainRow& row) {
  if (text.size() < kPlainRowReachBytes) return 0;
  // The digit limits keep each value within its column's range.
  PlainCursor cursor(text.data());
  row.pid = cursor.number(9);
  cursor.expect(',');
  row.seq = cursor.number(19);
  cursor.expect(',');
  row.timestamp_ns = cursor.number(18);
  cursor.expect(',');
  cursor.name(row);
  cursor.expect(',');
  const int64_t whole_us = cursor.number(15);
  if (cursor.failed()) return 0;
  row.has_decimal_point = cursor.accept('.');
  row.duration_ns = whole_us * 1000 + (row.has_decimal_point ? cursor.fraction() : 0);
  cursor.expect(',');
  const int64_t sign = cursor.accept('-') ? -1 : 1;
  row.query_id = sign * cursor.number(19);
  cursor.expect(',');
  row.depth = cursor.digit();
  cursor.expect('\n');
  return cursor.failed() ? 0 : cursor.position() - text.data();
}

}  // namespace waitlab
