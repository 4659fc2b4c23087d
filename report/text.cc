#include "report/text.h"

#include <absl/strings/str_split.h>

#include <algorithm>

namespace waitlab::report {
namespace {

bool is_utf8_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

// The bytes in the first character, or 0 if it is a control character or invalid.
size_t printable_prefix_size(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const size_t size = 2 + (lead >= 0xe0) + (lead >= 0xf0);
  if (lead < 0xc2 || lead > 0xf4 || text.size() < size) return 0;
  if (!std::ranges::all_of(text.substr(1, size - 1), is_utf8_continuation)) return 0;
  const bool is_c1_control = lead == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0;
  return is_c1_control ? 0 : size;
}

size_t character_count(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_utf8_continuation);
}

}  // namespace

Table::Table(std::string aligns, Cells titles)
    : aligns_(std::move(aligns)), widths_(aligns_.size()) {
  add_row(std::move(titles));
}

void Table::add_row(Cells cells) {
  cells.resize(widths_.size());
  for (size_t column = 0; column < cells.size(); ++column) {
    cells[column] = printable(cells[column]);
    widths_[column] = std::max(widths_[column], character_count(cells[column]));
  }
  rows_.push_back(std::move(cells));
}

void Table::print(std::ostream& out, std::string_view indent) const {
  for (const Cells& cells : rows_) {
    std::string line(indent);
    for (size_t column = 0; column < cells.size(); ++column) {
      if (widths_[column] == 0) continue;
      const std::string padding(widths_[column] - character_count(cells[column]), ' ');
      line += aligns_[column] == 'l' ? cells[column] + padding : padding + cells[column];
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty() || &cells != &rows_.front()) out << line << '\n';
  }
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t size = printable_prefix_size(text);
    if (size == 0) absl::StrAppendFormat(&result, "\\x%02x", static_cast<unsigned char>(text[0]));
    result.append(text.substr(0, size));
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return result;
}

std::string indented(std::string_view text, std::string_view prefix) {
  std::string result;
  for (const absl::string_view line : absl::StrSplit(std::string(text), '\n', absl::SkipEmpty())) {
    result.append(prefix).append(printable({line.data(), line.size()})).append("\n");
  }
  return result;
}

std::string format_percent(int64_t part, int64_t whole) {
  if (whole == 0) return "-";
  return absl::StrFormat("%.1f%%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string format_ratio(uint64_t part, uint64_t whole, int decimals) {
  if (whole == 0) return "-";
  return absl::StrFormat("%.*f", decimals, static_cast<double>(part) / static_cast<double>(whole));
}

std::string count_of(uint64_t count, std::string_view noun) {
  return format_count(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

std::string format_count(uint64_t count) {
  std::string text = std::to_string(count);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

}  // namespace waitlab::report
