#include "sim/live/build/expression.h"

#include <absl/strings/ascii.h>

#include <array>

namespace waitlab::sim::live {
namespace {

bool is_name_letter(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

bool is_assignment(std::string_view text) {
  constexpr std::array kOperators = {
      "++", "--", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "<<=", ">>="};
  for (const char* it : kOperators) {
    if (text.starts_with(it)) return true;
  }
  return text.starts_with('=') && !text.starts_with("==");
}

// Where the chain of names, fields and subscripts that ends before `end` begins.
size_t chain_begin(std::string_view line, size_t end) {
  size_t at = end;
  for (int depth = 0; at > 0; --at) {
    const char letter = line[at - 1];
    if (letter == ']' || letter == ')') {
      ++depth;
    } else if (depth > 0) {
      if (letter == '[' || letter == '(') --depth;
    } else if (line.substr(0, at).ends_with("->")) {
      --at;
    } else if (!is_name_letter(letter) && letter != '.') {
      break;
    }
  }
  return at;
}

// Where the chain that goes on at `begin` ends.
size_t chain_end(std::string_view line, size_t begin) {
  size_t at = begin;
  for (int depth = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter == '[' || letter == '(') {
      ++depth;
    } else if (depth > 0) {
      if (letter == ']' || letter == ')') --depth;
    } else if (line.substr(at).starts_with("->")) {
      ++at;
    } else if (!is_name_letter(letter) && letter != '.') {
      break;
    }
  }
  return at;
}

}  // namespace

std::string expression_at(std::string_view line, size_t column) {
  size_t begin = 0;
  size_t end = 0;
  if (column > 0 && column <= line.size()) {
    const size_t at = column - 1;
    if (is_assignment(line.substr(at))) {
      end = line.substr(0, at).find_last_not_of(" \t") + 1;
      begin = chain_begin(line, end);
      // ++count has its name on the right.
      if (begin == end) end = chain_end(line, begin = std::min(at + 2, line.size()));
    } else {
      const size_t inside = line[at] == '*' ? at + 1 : at;
      begin = chain_begin(line, inside);
      end = chain_end(line, inside);
    }
    if (begin < end && begin > 0 && line[begin - 1] == '*') --begin;
  }
  const std::string_view found = line.substr(begin, end - begin);
  const bool is_keyword = found == "if" || found == "for" || found == "while" || found == "return";
  const std::string text(found.empty() || is_keyword ? line : found);
  return std::string(absl::StripAsciiWhitespace(text));
}

}  // namespace waitlab::sim::live
