#include "hooks/trace/csv.h"

#include <algorithm>

namespace waitlab {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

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

FieldSplitter::Outcome FieldSplitter::split(std::string_view record, char delimiter) {
  fields_.clear();
  unquoted_.clear();
  // Fields point into this buffer, so it must not move while they are collected.
  if (unquoted_.capacity() < record.size()) unquoted_.reserve(record.size());
  while (true) {
    size_t end = std::min(record.find(delimiter), record.size());
    const std::string_view field = trim_blanks(record.substr(0, end));
    if (field.starts_with('"')) {
      record.remove_prefix(field.data() - record.data());
      const size_t start = unquoted_.size();
      if (!take_quoted(record, unquoted_)) return Outcome::kOpenQuote;
      fields_.push_back(std::string_view(unquoted_).substr(start));
      end = std::min(record.find(delimiter), record.size());
      if (!trim_blanks(record.substr(0, end)).empty()) return Outcome::kTextAfterQuote;
    } else {
      fields_.push_back(field);
    }
    if (end == record.size()) return Outcome::kComplete;
    record.remove_prefix(end + 1);
  }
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
