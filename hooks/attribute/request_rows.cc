#include "hooks/attribute/request_rows.h"

#include <algorithm>

#include "hooks/attribute/largest_first.h"

namespace waitlab {

void RequestRows::thin() {
  std::vector<size_t> waits;
  for (size_t index = 0; index < rows_.size(); ++index) {
    if (rows_[index].is_wait()) waits.push_back(index);
  }
  sort_largest_first(waits, [&](size_t index) { return rows_[index].duration_ns(); });
  waits.resize(std::min(waits.size(), steps_max_));
  std::vector<bool> is_kept(rows_.size());
  is_kept[0] = true;
  for (const size_t index : waits) is_kept[index] = true;

  bool needs_marker = true;  // For the waits still to come.
  for (size_t index = rows_.size() - 1; index > 0; --index) {
    if (is_kept[index]) {
      needs_marker = true;
    } else if (needs_marker && is_reference_marker(rows_[index].kind)) {
      is_kept[index] = true;
      needs_marker = false;
    }
  }

  size_t kept_count = 0;
  for (size_t index = 0; index < rows_.size(); ++index) {
    if (is_kept[index]) {
      rows_[kept_count++] = rows_[index];
    } else if (rows_[index].is_wait()) {
      dropped_.add(Tally::of(0, rows_[index], Phase::kNone));
    }
  }
  rows_.resize(kept_count);
}

}  // namespace waitlab
