// Collects rows that come in any order, and perhaps more than once, into a Trace.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "hooks/trace/trace.h"
#include "hooks/trace/trace_layout.h"

namespace waitlab {

class TraceBuilder {
 public:
  NameTable& names() { return trace_.names; }

  // Starts a file. Returns a copy of its name that lives as long as the builder.
  std::string_view add_file(std::string_view file_name);

  // `where` is in the newest file. Fails for a row that contradicts another, or beyond a limit.
  void add(int32_t pid, const Row& row, const FileLine& where);

  Trace finish() &&;

 private:
  // Where a row that came out of order was read, to report a conflict that sorting reveals.
  struct Origin {
    int64_t seq = 0;
    uint32_t file_index = 0;
    uint32_t line = 0;
  };
  struct Backend {
    std::vector<Row> rows;
    std::vector<Origin> unsorted;  // One for each row after the sorted run at the front.
    size_t first_file_index = 0;
    size_t last_file_index = 0;
  };

  Backend& backend(int32_t pid, const FileLine& where);
  void sort(int32_t pid, Backend& backend) const;
  void check_is_one_backend(const Backend& backend) const;

  Trace trace_;
  std::deque<std::string> files_;
  std::map<int32_t, Backend> backends_;
  Backend* recent_backend_ = nullptr;
  std::optional<int32_t> recent_pid_;  // Of the previous row in this file.
  size_t record_count_ = 0;
  int64_t duration_sum_ns_ = 0;
};

}  // namespace waitlab
