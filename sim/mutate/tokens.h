// C or C++ as a list of tokens, with its brackets paired. Nothing is preprocessed or resolved, so
// any file can be read without its build's flags.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace waitlab::sim::mutate {

struct Token {
  enum class Kind : uint8_t { kName, kNumber, kText, kPunctuation };
  static constexpr size_t kNone = SIZE_MAX;

  [[nodiscard]] bool is(std::initializer_list<std::string_view> texts) const;
  [[nodiscard]] size_t end() const { return offset + text.size(); }

  Kind kind = Kind::kPunctuation;
  std::string_view text;
  size_t offset = 0;
  size_t line = 0;
  size_t partner = kNone;  // Of a bracket: the index of the other one.
};

class Tokens {
 public:
  void add(Token token);
  [[nodiscard]] size_t size() const { return tokens_.size(); }
  // Past either end there is an empty token, so a caller may look around freely.
  const Token& operator[](size_t index) const;
  // The index after this token or, if it opens a bracket, after the one that closes it.
  [[nodiscard]] size_t after(size_t index) const;

 private:
  std::vector<Token> tokens_;
  std::vector<size_t> open_;
};

// Comments are left out, and so is every directive but the body of a #define.
struct LexedFile {
  Tokens code;
  std::vector<Tokens> macros;
};

// The tokens point into `source`.
LexedFile lex(std::string_view source);

}  // namespace waitlab::sim::mutate
