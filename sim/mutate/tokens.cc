#include "sim/mutate/tokens.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <string>

namespace waitlab::sim::mutate {
namespace {

// Longest first.
constexpr auto kPunctuators = std::to_array<std::string_view>(
    {"<<=", ">>=", "<=>", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=",
     "&&",  "||",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "::", "##"});

bool is_in_name(char letter) {
  return absl::ascii_isalnum(letter) || letter == '_' || !absl::ascii_isascii(letter);
}

// Each of these takes the rest of the file, and returns how much of it is one thing.

size_t length_through(std::string_view rest, size_t from, std::string_view closer) {
  const size_t found = rest.find(closer, from);
  return found == std::string_view::npos ? rest.size() : found + closer.size();
}

size_t name_length(std::string_view rest) {
  return std::find_if_not(rest.begin(), rest.end(), is_in_name) - rest.begin();
}

size_t number_length(std::string_view rest) {
  size_t length = 1;
  for (; length < rest.size(); ++length) {
    const char letter = rest[length];
    const char before = absl::ascii_tolower(rest[length - 1]);
    const bool signs_exponent =
        (letter == '+' || letter == '-') && (before == 'e' || before == 'p');
    if (!is_in_name(letter) && letter != '.' && letter != '\'' && !signs_exponent) break;
  }
  return length;
}

// A stray quote, as in the text of an #error, ends with its line.
size_t quoted_length(std::string_view rest) {
  for (size_t length = 1; length < rest.size(); length += rest[length] == '\\' ? 2 : 1) {
    if (rest[length] == '\n') return length;
    if (rest[length] == rest[0]) return length + 1;
  }
  return rest.size();
}

// Of white space or a comment, but not of a line's end. 0 for anything else.
size_t blank_length(std::string_view rest) {
  if (rest.starts_with("//")) return std::min(rest.find('\n'), rest.size());
  if (rest.starts_with("/*")) return length_through(rest, 2, "*/");
  if (rest.starts_with("\\\n") || rest.starts_with("\\\r\n")) return length_through(rest, 1, "\n");
  return rest[0] != '\n' && absl::ascii_isspace(rest[0]) ? 1 : 0;
}

Token first_token(std::string_view rest) {
  using enum Token::Kind;
  if (absl::ascii_isdigit(rest[0])) return {kNumber, rest.substr(0, number_length(rest))};
  if (rest[0] == '"' || rest[0] == '\'') return {kText, rest.substr(0, quoted_length(rest))};
  if (const size_t length = name_length(rest); length != 0) {
    const Token name = {kName, rest.substr(0, length)};
    if (!name.is({"R", "LR", "uR", "UR", "u8R"}) || !rest.substr(length).starts_with('"'))
      return name;
    const std::string delimiter(rest.substr(length + 1, rest.find('(') - length - 1));
    return {kText, rest.substr(0, length_through(rest, length, ')' + delimiter + '"'))};
  }
  for (const std::string_view punctuator : kPunctuators) {
    if (rest.starts_with(punctuator)) return {kPunctuation, rest.substr(0, punctuator.size())};
  }
  return {kPunctuation, rest.substr(0, 1)};
}

}  // namespace

bool Token::is(std::initializer_list<std::string_view> texts) const {
  return std::ranges::find(texts, text) != texts.end();
}

// The branches of an #if may leave brackets unbalanced. Those then have no partner.
void Tokens::add(Token token) {
  if (token.is({"(", "[", "{"})) open_.push_back(tokens_.size());
  const std::string_view opener = token.text == ")" ? "(" : token.text == "]" ? "[" : "{";
  if (token.is({")", "]", "}"}) && !open_.empty() && tokens_[open_.back()].text == opener) {
    token.partner = open_.back();
    tokens_[open_.back()].partner = tokens_.size();
    open_.pop_back();
  }
  tokens_.push_back(token);
}

const Token& Tokens::operator[](size_t index) const {
  static constexpr Token kNothing;
  return index < tokens_.size() ? tokens_[index] : kNothing;
}

size_t Tokens::after(size_t index) const {
  const size_t partner = (*this)[index].partner;
  return 1 + (partner == Token::kNone ? index : std::max(index, partner));
}

LexedFile lex(std::string_view source) {
  LexedFile file;
  Tokens directive;
  bool starts_line = true;
  size_t line = 1;
  for (size_t offset = 0; offset <= source.size();) {
    const std::string_view rest = offset < source.size() ? source.substr(offset) : "\n";
    size_t length = blank_length(rest);
    if (rest[0] == '\n') {
      if (directive[1].text == "define") file.macros.push_back(directive);
      directive = {};
      starts_line = true;
      length = 1;
    } else if (length == 0) {
      Token token = first_token(rest);
      token.offset = offset;
      token.line = line;
      const bool is_in_directive = directive.size() != 0 || (starts_line && token.text == "#");
      (is_in_directive ? directive : file.code).add(token);
      starts_line = false;
      length = token.text.size();
    }
    line += std::ranges::count(rest.substr(0, length), '\n');
    offset += length;
  }
  return file;
}

}  // namespace waitlab::sim::mutate
