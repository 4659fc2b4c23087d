#include "sim/scenario/source_lines.h"

#include "hooks/trace/input_error.h"
#include "sim/scenario/parse.h"

namespace waitlab::sim {
namespace {

bool ends_in_text(std::string_view first_word) {
  const std::string word = lower_case(first_word);
  return word == "sql" || word == "prepared" || word == "check" || word == "setting";
}

// SQL may hold a #, so such a line has no comment. Returns false if it continues nothing.
bool add_line(std::vector<SourceLine>& lines, size_t number, std::string_view line) {
  Words words = words_of(line);
  if (words.empty()) return true;
  std::string_view rest = line.substr(words[0].data() - line.data());
  if (rest.starts_with('|')) {
    if (lines.empty() || !ends_in_text(lines.back().words[0])) return false;
    lines.back().text.append("\n").append(rest.substr(rest.starts_with("| ") ? 2 : 1));
    return true;
  }
  lines.push_back({number, line[0] == ' ' || line[0] == '\t', words});
  if (!ends_in_text(words[0])) return true;
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t", words[0].size()), rest.size()));
  lines.back().text = rest.substr(0, rest.find_last_not_of(" \t") + 1);
  return true;
}

}  // namespace

std::vector<SourceLine> split_lines(std::string_view text, std::string_view file_name) {
  if (text.size() > kScenarioBytesMax) throw InputError(file_name, 0, "over the limit of 4 MiB");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<SourceLine> lines;
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
    const auto refuse = [&](const char* cause) { throw InputError(file_name, number, cause); };
    if (number > kScenarioLinesMax) refuse("over the limit of 100,000 lines");
    if (line.size() > kScenarioLineBytesMax) refuse("the line is over the limit of 4,096 bytes");
    if (line.find('\0') != std::string_view::npos)
      refuse("a NUL byte; save the file as UTF-8 text");
    if (!add_line(lines, number, line)) refuse("a | continues only sql, prepared or check");
  }
  for (SourceLine& line : lines) {
    if (!ends_in_text(line.words[0])) continue;
    line.words.resize(1);
    if (!line.text.empty()) line.words.emplace_back(line.text);
  }
  return lines;
}

}  // namespace waitlab::sim
