// A place in the lengths of one `series`. It needs no library, because the stager uses it too.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace waitlab::sim {

class SeriesCursor {
 public:
  // Nothing, for a turn with no wait. `stated_ns` applies once the lengths are used up.
  std::optional<int64_t> next(std::span<const int64_t> lengths, int64_t stated_ns) {
    if (index_ == lengths.size()) return stated_ns;
    if (lengths[index_] >= 0) return lengths[index_++];
    if (++skipped_count_ == -lengths[index_]) {
      ++index_;
      skipped_count_ = 0;
    }
    return std::nullopt;
  }

 private:
  size_t index_ = 0;
  int64_t skipped_count_ = 0;
};

}  // namespace waitlab::sim
