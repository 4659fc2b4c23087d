// Debug information gives an access only a line and a column. This finds the name there.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace waitlab::sim::live {

// The variable, with its fields and subscripts, that a compiler means by `column` of a line of C.
// Columns count from 1. Compilers point at a name or its `->` for a load, and at the operator for
// an assignment. A call comes with its arguments. If no name is there, it returns the whole line.
std::string expression_at(std::string_view line, size_t column);

}  // namespace waitlab::sim::live
