// The rows of the request that a backend is in. A request may have millions, so all but its longest
// waits can be summed and dropped as they come.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hooks/attribute/tallies.h"

namespace waitlab {

// It always keeps the first and the last row, the `steps_max` longest waits, and the last reference
// marker before each wait that it keeps.
class RequestRows {
 public:
  explicit RequestRows(size_t steps_max) : steps_max_(steps_max) {}

  void add(const Row& row) {
    if (rows_.size() >= kRowsNeverThinned && rows_.size() / 4 > steps_max_) thin();
    rows_.push_back(row);
  }
  void clear() {
    rows_.clear();
    dropped_.clear();
  }

  [[nodiscard]] std::span<const Row> kept() const { return rows_; }
  std::span<const Tally> dropped() { return dropped_.sum(); }

 private:
  static constexpr size_t kRowsNeverThinned = 1024;

  void thin();

  const size_t steps_max_;
  std::vector<Row> rows_;
  Tallies dropped_{Grain::kSums};
};

}  // namespace waitlab
