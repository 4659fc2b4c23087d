// Reads one file's durations, and refuses those whose point or comma could separate thousands.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hooks/trace/trace_layout.h"

namespace waitlab {

class DurationColumn {
 public:
  // From microseconds.
  int64_t parse_ns(std::string_view text, char delimiter, const FileLine& where);

  // Fails if no value in the whole file has shown what its mark means.
  void finish(std::string_view file) const;

 private:
  char mark_ = '\0';  // Until a value has one.
  bool mark_is_decimal_ = false;
  size_t first_line_ = 0;  // These two: of the first value with a mark.
  std::string first_text_;
};

}  // namespace waitlab
