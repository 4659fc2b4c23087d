#include "hooks/record/event_index.h"

#include <algorithm>
#include <bit>

namespace waitlab::record {

EventIndex::EventIndex(uint32_t max_tranches)
    : max_tranches_(max_tranches), tranches_(std::bit_ceil(std::max(32U, 2 * max_tranches))) {}

EventIndex::Lookup EventIndex::find_or_admit(uint32_t event) {
  const uint32_t event_class = event >> 24;
  const uint32_t id = event & 0xFFFF;
  if (event_class != kLwLockClass) return find_or_admit_flat(event_class, id);
  const Lookup lookup = find_or_admit_tranche(id);
  if (lookup.outcome == Outcome::kAdmitted && id < kDirectTrancheCount) {
    direct_[kClassOffsets[kLwLockClass] + id] = 1 + lookup.row;
  }
  return lookup;
}

EventIndex::Lookup EventIndex::find_or_admit_flat(uint32_t event_class, uint32_t id) {
  if (event_class >= kClassCapacities.size() || id >= kClassCapacities[event_class]) {
    return {Outcome::kFlatOverflow, 0};
  }
  uint32_t& entry = direct_[kClassOffsets[event_class] + id];
  if (entry != kEmpty) return {Outcome::kKnown, entry - 1};
  entry = ++row_count_;
  return {Outcome::kAdmitted, entry - 1};
}

EventIndex::Lookup EventIndex::find_or_admit_tranche(uint32_t id) {
  constexpr uint32_t kGoldenRatio = 2654435761;
  const auto mask = static_cast<uint32_t>(tranches_.size() - 1);
  uint32_t place = id * kGoldenRatio & mask;
  // Probe to an empty place even when the table is full: the tranche may have been admitted.
  for (; tranches_[place].entry != kEmpty; place = (place + 1) & mask) {
    if (tranches_[place].id == id) return {Outcome::kKnown, tranches_[place].entry - 1};
  }
  if (tranche_count_ == max_tranches_) return {Outcome::kTrancheOverflow, 0};
  ++tranche_count_;
  tranches_[place] = {.id = id, .entry = ++row_count_};
  return {Outcome::kAdmitted, row_count_ - 1};
}

void EventIndex::clear() {
  if (row_count_ != 0) direct_.fill(kEmpty);
  if (tranche_count_ != 0) std::fill_n(&tranches_[0], tranches_.size(), Tranche{});
  row_count_ = 0;
  tranche_count_ = 0;
}

}  // namespace waitlab::record
