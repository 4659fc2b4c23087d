// Notices that a spreadsheet or a double has rounded the query ids of one file.
//
// Query ids are hashes, so their last digits are random. A spreadsheet keeps 15 digits, and a
// double 53 bits, which print as 17 digits at most.
#pragma once

#include <cstdint>
#include <set>
#include <string_view>

namespace waitlab {

inline constexpr std::string_view kExportAgain =
    "; export the trace again, or import that column as text";

class QueryIdColumn {
 public:
  void take(int64_t query_id, size_t line) {
    if (!has_unrounded_id_ && (query_id <= -kLongIdMin || query_id >= kLongIdMin)) {
      take_long_id(query_id, line);
    }
  }

  // Fails if the ids were rounded.
  void finish(std::string_view file) const;

 private:
  static constexpr int64_t kLongIdMin = 100'000'000'000'000'000;

  void take_long_id(int64_t query_id, size_t line);

  bool has_unrounded_id_ = false;
  bool has_spreadsheet_id_ = false;
  std::set<int64_t> rounded_ids_;
  int64_t first_rounded_id_ = 0;
  size_t first_rounded_line_ = 0;
};

}  // namespace waitlab
