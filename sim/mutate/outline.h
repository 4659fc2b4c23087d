// Where the functions and statements are among a file's tokens. It goes by shape alone, and a wrong
// guess costs only a mutant that does not compile.
#pragma once

#include "sim/mutate/tokens.h"

namespace waitlab::sim::mutate {

// Indexes of tokens, both included.
struct Extent {
  size_t first;
  size_t last;
};

class Outline {
 public:
  explicit Outline(const Tokens& tokens);

  struct Place {
    std::string_view function;        // Empty outside any.
    size_t statement = Token::kNone;  // The first token of the innermost one.
    bool is_inert = false;            // In an assertion or an attribute, which is not to be edited.
  };
  std::vector<Place> places;  // By token.
  // Statements that do something and declare nothing, with their semicolons.
  std::vector<Extent> deletable;

 private:
  void read_declarations();
  void read_function(size_t head, size_t brace);
  void read_block(size_t brace);
  [[nodiscard]] size_t after_prefix(size_t first) const;
  [[nodiscard]] bool declares(size_t first) const;
  [[nodiscard]] bool is_needed_return(Extent statement, size_t brace) const;
  void mark_inert();

  const Tokens& tokens_;
};

}  // namespace waitlab::sim::mutate
