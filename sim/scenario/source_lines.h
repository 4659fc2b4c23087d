// A scenario's text as lines of words, without comments or blank lines.
#pragma once

#include "sim/scenario/grammar.h"

namespace waitlab::sim {

struct SourceLine {
  size_t number;
  bool indented;
  Words words;
  std::string text;  // For a line that ends in free text: that, with the lines that continue it.
};

// The words point into `text`, or into their own line. Throws InputError.
std::vector<SourceLine> split_lines(std::string_view text, std::string_view file_name);

}  // namespace waitlab::sim
