#include "hooks/trace/csv.h"

#include <algorithm>
#include <utility>

#include "hooks/trace/byte_words.h"

namespace waitlab {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

using Bytes [[gnu::vector_size(16)]] = uint8_t;
using Halves [[gnu::vector_size(16)]] = uint64_t;

// Bit n is set if byte n is. REQUIRES: each byte is 0 or all ones.
uint64_t one_bit_a_byte(Bytes marks) {
  const auto gather = [&](size_t half) {
    const uint64_t word = load_word(reinterpret_cast<const char*>(&marks) + 8 * half);
    return (word & in_every_byte('\x80')) * 0x0002040810204081 >> 56;
  };
  return gather(0) | gather(1) << 8;
}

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
  Bytes blanks_and_quotes{};
  const auto delimiters_at = [&](const char* text) {
    Bytes bytes;
    std::memcpy(&bytes, text, sizeof bytes);
    const auto delimiters = Bytes(bytes == static_cast<uint8_t>(delimiter));
    blanks_and_quotes |= Bytes(bytes <= '"') & ~delimiters;
    return one_bit_a_byte(delimiters);
  };
  for (size_t start = 0; start < record.size(); start += 64) {
    const char* const bytes = record.data() + start;
    const size_t size = std::min<size_t>(64, record.size() - start);
    uint64_t delimiters = 0;  // Bit n is for byte n.
    if (start + size < sizeof(Bytes)) {
      delimiters = delimiters_at(std::string(record).append(sizeof(Bytes), '0').data());
    } else {
      for (size_t at = 0; at + sizeof(Bytes) < size; at += sizeof(Bytes)) {
        delimiters |= delimiters_at(bytes + at) << at;
      }
      // The last piece overlaps the one before it.
      delimiters |= delimiters_at(bytes + size - sizeof(Bytes)) << 48 >> (64 - size);
    }
    for (; delimiters != 0; delimiters &= delimiters - 1) {
      const char* const field_end = bytes + std::countr_zero(delimiters);
      *field++ = {field_start, field_end};
      field_start = field_end + 1;
    }
  }
  *field++ = {field_start, record.data() + record.size()};
  field_count_ = field - fields_.data();
  const auto found = Halves(blanks_and_quotes);
  return (found[0] | found[1]) == 0 ? Outcome::kComplete : clean(record);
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
