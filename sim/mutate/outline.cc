#include "sim/mutate/outline.h"

#include <algorithm>

namespace waitlab::sim::mutate {
namespace {

bool is_name(const Token& token) { return token.kind == Token::Kind::kName; }

bool opens_attribute(const Tokens& tokens, size_t index) {
  return tokens[index].text == "[" && tokens[index + 1].text == "[";
}

}  // namespace

Outline::Outline(const Tokens& tokens) : places(tokens.size()), tokens_(tokens) {
  read_declarations();
  mark_inert();
}

// A namespace or a class is walked straight through, since it holds only more declarations.
void Outline::read_declarations() {
  size_t head = 0;
  bool has_parameters = false;
  for (size_t index = 0; index < tokens_.size();) {
    const Token& token = tokens_[index];
    const bool is_body = token.text == "{" && has_parameters;
    if (is_body) read_function(head, index);
    // A lambda's captures stand for its parameters.
    has_parameters |= token.text == "(" || (token.text == "[" && tokens_[index - 1].text == "=");
    index = is_body || token.text != "{" ? tokens_.after(index) : index + 1;
    if (!token.is({";", "{", "}"})) continue;
    head = index;
    has_parameters = false;
  }
}

void Outline::read_function(size_t head, size_t brace) {
  size_t name = head;
  while (name < brace && (!is_name(tokens_[name]) || !tokens_[name + 1].is({"(", "="}) ||
                          tokens_[name].is({"__attribute__", "alignas"}))) {
    name = tokens_.after(name);
  }
  // Outer blocks come first, so each token ends up with its innermost statement.
  for (size_t index = head, end = tokens_.after(brace); index < end; ++index) {
    if (name < brace) places[index].function = tokens_[name].text;
    if (index >= brace && tokens_[index].text == "{") read_block(index);
  }
}

// Steps over a label, an attribute, or the head of an `if`, a loop or a macro that acts as one.
// Returns `first` if there is none there.
size_t Outline::after_prefix(size_t first) const {
  const Token& token = tokens_[first];
  if (token.is({"{", ";", "else", "do", "try"}) || opens_attribute(tokens_, first))
    return tokens_.after(first);
  if (token.text == "case" || (is_name(token) && tokens_[first + 1].text == ":")) {
    size_t colon = first;
    while (colon < tokens_.size() && tokens_[colon].text != ":") colon = tokens_.after(colon);
    return colon + 1;
  }
  const size_t open = first + (tokens_[first + 1].text == "constexpr" ? 2 : 1);
  if (!is_name(token) || tokens_[open].text != "(" || token.text == "return") return first;
  const size_t rest = tokens_.after(open);
  const bool controls = token.is({"if", "for", "while", "switch"}) || tokens_[rest].text == "{";
  return controls ? rest : first;
}

// The braces of an initialiser have no semicolon, and so no statement.
void Outline::read_block(size_t brace) {
  const size_t close = tokens_.after(brace) - 1;
  for (size_t first = brace + 1; first < close;) {
    size_t next = after_prefix(first);
    if (next == first) {
      while (next < close && tokens_[next].text != ";") next = tokens_.after(next);
      if (next >= close) return;
      if (!declares(first) && !is_needed_return({first, next}, brace))
        deletable.push_back({first, next});
      ++next;
    }
    for (size_t index = first; index < std::min(next, close); ++index)
      places[index].statement = first;
    first = next;
  }
}

bool Outline::declares(size_t first) const {
  if (tokens_[first].is({"return", "goto", "throw", "delete"})) return false;
  if (!is_name(tokens_[first])) return false;
  size_t next = first + 1;
  while (tokens_[next].text == "::") next += 2;
  if (tokens_[next].text == "<") {
    while (next < tokens_.size() && !tokens_[next].is({"(", "=", "{", ";"})) ++next;
    return !tokens_[next - 1].is({">", ">>"});
  }
  return is_name(tokens_[next]) || tokens_[next].is({"*", "&", "&&"}) ||
         tokens_[first].text == "auto";
}

// Without its last return a function's result is undefined, and a return that is all that an `if`
// does goes when the condition is made false.
bool Outline::is_needed_return(Extent statement, size_t brace) const {
  if (tokens_[statement.first].text != "return") return false;
  if (tokens_[statement.first - 1].is({")", "{", "else"})) return true;
  const Token& before = tokens_[brace - 1];
  const bool is_branch =
      before.text == "else" || (before.text == ")" && tokens_[before.partner - 1].text == "if");
  return !is_branch && tokens_[statement.last + 1].text == "}";
}

void Outline::mark_inert() {
  for (size_t first = 0; first < tokens_.size(); ++first) {
    const bool asserts =
        tokens_[first].is({"assert", "static_assert", "_Static_assert", "Assert", "AssertMacro",
                           "StaticAssertDecl", "StaticAssertStmt", "__attribute__", "alignas"});
    if (!asserts && !opens_attribute(tokens_, first)) continue;
    const size_t end = std::min(tokens_.after(asserts ? first + 1 : first), tokens_.size());
    for (size_t index = first; index < end; ++index) places[index].is_inert = true;
  }
}

}  // namespace waitlab::sim::mutate
