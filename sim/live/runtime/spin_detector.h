// Notices a process that makes the same loads over and over, as a reader does that retries until a
// writer has finished. Left to run until it blocks, it would never let the writer do so.
#pragma once

#include <algorithm>
#include <utility>

#include "sim/engine/choices.h"
#include "sim/live/runtime/log.h"

namespace waitlab::sim::live {

// Brent's way of finding a cycle. Replace it with a new one whenever the process changes anything.
class SpinDetector {
 public:
  bool is_spinning(CodeOffset code, uintptr_t address) {
    const uint64_t load = uint64_t{code} << 32 ^ address;
    lap_ = scramble(lap_ + load);
    if (load != anchor_) {
      if (++lap_length_ > lap_length_max_) *this = SpinDetector(load, 2 * lap_length_max_);
      return false;
    }
    equal_lap_count_ = lap_ == previous_lap_ ? equal_lap_count_ + 1 : 0;
    // An anchor that recurs within the cycle splits it into unequal laps, so it is given up too.
    lap_length_ = equal_lap_count_ != 0 ? 0 : lap_length_ + 1;
    previous_lap_ = std::exchange(lap_, 0);
    return equal_lap_count_ != 0 && equal_lap_count_ % kLapsPerSpin == 0;
  }

  SpinDetector() = default;

 private:
  static constexpr uint32_t kLapsPerSpin = 8;

  SpinDetector(uint64_t anchor, uint32_t lap_length_max)
      : anchor_(anchor), lap_length_max_(std::min(lap_length_max, 4096U) + 1) {}

  uint64_t anchor_ = 0;
  uint64_t lap_ = 0;  // A hash of the loads since the anchor.
  uint64_t previous_lap_ = 0;
  uint32_t lap_length_ = 0;
  uint32_t lap_length_max_ = 1;
  uint32_t equal_lap_count_ = 0;
};

}  // namespace waitlab::sim::live
