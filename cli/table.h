// Text for a terminal: aligned tables, and the small formats that reports share.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace waitlab::cli {

enum class Align { kLeft, kRight };

class Table {
 public:
  struct Column {
    std::string title;
    Align align = Align::kLeft;
  };

  // There is no header line if every title is empty.
  explicit Table(const std::vector<Column>& columns);

  // Cells pass through printable(). Missing ones are blank.
  void add_row(std::vector<std::string> cells);
  [[nodiscard]] bool empty() const { return rows_.size() == 1; }
  void print(std::ostream& out, std::string_view indent = "") const;

 private:
  std::vector<Align> aligns_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;  // The titles come first.
};

// Control characters and invalid UTF-8 become \xNN, so that input cannot steer the terminal.
std::string printable(std::string_view text);

// "12.5%", or "-" if `whole` is 0.
std::string format_percent(double part, double whole);

// "1 request", "1,257 requests". The plural adds an s.
std::string count_of(uint64_t count, std::string_view noun);

// "1,257".
std::string format_count(uint64_t count);

}  // namespace waitlab::cli
