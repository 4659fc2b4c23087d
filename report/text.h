// Text for a terminal: aligned tables, and the small formats that reports share.
#pragma once

#include <absl/strings/str_format.h>

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "hooks/trace/duration.h"

namespace waitlab::report {

using Cells = std::vector<std::string>;

class Table {
 public:
  // `aligns` has a letter for each column: l for left, r for right. Titles are optional.
  explicit Table(std::string aligns, Cells titles = {});

  // Cells pass through printable(). Missing ones are blank, and a blank column is left out.
  void add_row(Cells cells);
  [[nodiscard]] bool empty() const { return rows_.size() == 1; }
  void print(std::ostream& out, std::string_view indent = "") const;

 private:
  std::string aligns_;
  std::vector<size_t> widths_;
  std::vector<Cells> rows_;  // The titles come first.
};

// Control characters and invalid UTF-8 become \xNN, so that input cannot steer the terminal.
std::string printable(std::string_view text);

// Each line of `text` that is not empty, made printable and put behind `prefix`.
std::string indented(std::string_view text, std::string_view prefix);

// "12.5%", or "-" if `whole` is 0.
std::string format_percent(int64_t part, int64_t whole);

// "2.50", or "-" if `whole` is 0.
std::string format_ratio(uint64_t part, uint64_t whole, int decimals);

// "1 request", "1,257 requests". The plural adds an s.
std::string count_of(uint64_t count, std::string_view noun);

// "1,257".
std::string format_count(uint64_t count);

inline std::string format_digest(uint64_t digest) { return absl::StrFormat("%016x", digest); }

}  // namespace waitlab::report
