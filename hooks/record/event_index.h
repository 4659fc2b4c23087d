// Gives each event a row number, in order of first use. Rows are dense, so that copying or
// resetting a table costs what the process has used and not what it could have.
//
// Only a table's owner touches its index; readers find each row's event in the row itself.
#pragma once

#include <array>

#include "hooks/record/shared_array.h"

namespace waitlab::record {

inline constexpr uint32_t kLwLockClass = 1;

// How many ids each class (an event code's top byte) has room for. LWLocks have their own table.
inline constexpr std::array<uint16_t, 12> kClassCapacities = {0,  0,   0,   32, 16,  32,
                                                              32, 128, 128, 32, 128, 32};
inline constexpr uint32_t kFlatEventCount = 560;

// The bits between an event code's class and its id mean nothing.
constexpr uint32_t canonical_event(uint32_t event) { return event & 0xFF00FFFF; }

class EventIndex {
 public:
  enum class Outcome : uint8_t { kKnown, kAdmitted, kFlatOverflow, kTrancheOverflow };
  struct Lookup {
    Outcome outcome;
    uint32_t row;
  };

  explicit EventIndex(uint32_t max_tranches);

  [[nodiscard]] bool allocated() const { return tranches_.allocated(); }
  [[nodiscard]] uint32_t row_capacity() const { return kFlatEventCount + max_tranches_; }

  // 1 + the row of a known event that has a direct entry, or else 0. It is all that most waits
  // need.
  [[nodiscard]] uint32_t recall(uint32_t event) const {
    const uint32_t event_class = event >> 24;
    if (event_class >= kClassCapacities.size()) return kEmpty;
    const uint32_t place = kClassOffsets[event_class] + (event & 0xFFFF);
    return place < kClassOffsets[event_class + 1] ? direct_[place] : kEmpty;
  }
  Lookup find_or_admit(uint32_t event);

  void clear();

 private:
  static constexpr uint32_t kEmpty = 0;  // Any other entry is 1 + a row number.

  // The server's own tranches, and the first of its extensions', have direct entries too.
  static constexpr uint32_t kDirectTrancheCount = 128;

  static constexpr auto kClassOffsets = [] {
    std::array<uint16_t, kClassCapacities.size() + 1> offsets{};
    for (size_t i = 0; i < kClassCapacities.size(); ++i) {
      offsets[i + 1] = static_cast<uint16_t>(
          offsets[i] + (i == kLwLockClass ? kDirectTrancheCount : kClassCapacities[i]));
    }
    return offsets;
  }();
  static_assert(kClassOffsets.back() == kFlatEventCount + kDirectTrancheCount);

  struct Tranche {
    uint32_t id;
    uint32_t entry;
  };

  Lookup find_or_admit_flat(uint32_t event_class, uint32_t id);
  Lookup find_or_admit_tranche(uint32_t id);

  uint32_t row_count_ = 0;
  uint32_t tranche_count_ = 0;
  const uint32_t max_tranches_;
  SharedArray<Tranche> tranches_;  // Linear probing; never more than half full.
  std::array<uint32_t, kClassOffsets.back()> direct_{};
};

}  // namespace waitlab::record
