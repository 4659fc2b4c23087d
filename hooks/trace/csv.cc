#include "hooks/trace/csv.h"

#include <algorithm>
#include <array>
#include <utility>

#include "hooks/trace/byte_words.h"

namespace waitlab {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

constexpr uint64_t in_every_byte(char byte) {
  return uint64_t{0x0101010101010101} * static_cast<uint8_t>(byte);
}

// The top bit of each byte that is less than `limit`.
constexpr uint64_t bytes_below(uint64_t word, char limit) {
  const uint64_t low_bits = in_every_byte(0x7f);
  return ~(((word & low_bits) + in_every_byte(static_cast<char>(0x80 - limit))) | word | low_bits);
}

// Gathers the top bits of the eight bytes.
constexpr uint64_t one_bit_a_byte(uint64_t top_bits) { return top_bits * 0x0002040810204081 >> 56; }

// Apostrophes in front count too. Otherwise "'=1" would be written as it is and read as "=1".
bool needs_formula_guard(std::string_view text) {
  const size_t first = text.find_first_not_of("' \t\r\n");
  return first != std::string_view::npos &&
         std::string_view("=+-@").find(text[first]) != std::string_view::npos;
}

// Moves a quoted field from the front of `rest` to the end of `out`. False if it does not close.
bool take_quoted(std::string_view& rest, std::string& out) {
  while (true) {
    const size_t quote = rest.find('"', 1);
    if (quote == std::string_view::npos) return false;
    out.append(rest.substr(1, quote - 1));
    rest.remove_prefix(quote + 1);
    if (!rest.starts_with('"')) return true;
    out += '"';
  }
}

}  // namespace

// Fields are too short to repay a call of memchr for each. This finds the delimiters of 64 bytes at
// a time, so that no branch depends on where they are.
FieldSplitter::Outcome FieldSplitter::split(std::string_view record, char delimiter) {
  // A record has a field more than it has delimiters.
  if (fields_.size() <= record.size()) fields_.resize(record.size() + 1);
  std::string_view* field = fields_.data();
  const char* field_start = record.data();
  uint64_t blanks_and_quotes = 0;
  const auto delimiters_in = [&](uint64_t word) {
    const uint64_t delimiters = bytes_below(word ^ in_every_byte(delimiter), 1);
    blanks_and_quotes |= bytes_below(word, '"' + 1) & ~delimiters;
    return one_bit_a_byte(delimiters);
  };
  for (size_t start = 0; start < record.size(); start += 64) {
    const char* const bytes = record.data() + start;
    const size_t size = std::min<size_t>(64, record.size() - start);
    uint64_t delimiters = 0;  // Bit n is for byte n.
    if (start + size < 8) {
      std::array<char, 8> padded = {'0', '0', '0', '0', '0', '0', '0', '0'};
      record.copy(padded.data(), size);
      delimiters = delimiters_in(load_word(padded.data()));
    } else {
      for (size_t at = 0; at + 8 < size; at += 8) {
        delimiters |= delimiters_in(load_word(bytes + at)) << at;
      }
      // The last word overlaps the one before it.
      delimiters |= delimiters_in(load_word(bytes + size - 8)) << 56 >> (64 - size);
    }
    for (; delimiters != 0; delimiters &= delimiters - 1) {
      const char* const field_end = bytes + std::countr_zero(delimiters);
      *field++ = {field_start, field_end};
      field_start = field_end + 1;
    }
  }
  *field++ = {field_start, record.data() + record.size()};
  field_count_ = field - fields_.data();
  return blanks_and_quotes == 0 ? Outcome::kComplete : clean(record);
}

// Drops blanks and quotes, and joins again the pieces of a quoted field that held the delimiter.
FieldSplitter::Outcome FieldSplitter::clean(std::string_view record) {
  unquoted_.clear();
  // Fields point into this buffer, so it must not move while they are collected.
  if (unquoted_.capacity() < record.size()) unquoted_.reserve(record.size());
  const size_t piece_count = std::exchange(field_count_, 0);
  const auto end_of = [&](size_t piece) { return fields_[piece].data() + fields_[piece].size(); };
  for (size_t piece = 0; piece < piece_count; ++piece) {
    std::string_view field = trim_blanks(fields_[piece]);
    if (field.starts_with('"')) {
      std::string_view rest = record.substr(field.data() - record.data());
      const size_t start = unquoted_.size();
      if (!take_quoted(rest, unquoted_)) return Outcome::kOpenQuote;
      field = std::string_view(unquoted_).substr(start);
      while (end_of(piece) < rest.data()) ++piece;
      if (!trim_blanks({rest.data(), end_of(piece)}).empty()) return Outcome::kTextAfterQuote;
    }
    fields_[field_count_++] = field;
  }
  return Outcome::kComplete;
}

std::string_view trim_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string csv_text(std::string_view text) {
  // Semicolons and tabs are quoted because some locales' spreadsheets split on them.
  const bool quoted =
      text.find_first_of(",;\t\"\r\n") != std::string_view::npos || trim_blanks(text) != text;
  std::string field = quoted ? "\"" : "";
  if (needs_formula_guard(text)) field += '\'';
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  if (quoted) field += '"';
  return field;
}

std::string_view without_formula_guard(std::string_view field) {
  return field.starts_with('\'') && needs_formula_guard(field) ? field.substr(1) : field;
}

}  // namespace waitlab
