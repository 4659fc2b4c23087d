#include "hooks/record/ring.h"

#include <algorithm>
#include <new>

namespace waitlab::record {

Ring* Ring::create(uint32_t capacity, uint64_t first_position) {
  void* memory = platform::allocate(sizeof(Ring) + capacity * sizeof(Slot));
  return memory == nullptr ? nullptr : new (memory) Ring(capacity, first_position);
}

void Ring::destroy(Ring* ring) {
  platform::deallocate(ring, sizeof(Ring) + (ring->mask_ + 1) * sizeof(Slot));
}

Ring::Ring(uint32_t capacity, uint64_t first_position)
    : mask_(capacity - 1),
      first_position_(first_position),
      slots_(reinterpret_cast<Slot*>(this + 1)) {
  // Relaxed, both: the lock under which a new ring is published orders them.
  head_.store(first_position, std::memory_order_relaxed);
  // Zeroed memory looks whole to the one position in 2^31 whose stamp wraps to 0.
  constexpr uint64_t kWrappingPosition = (uint64_t{1} << 31) - 1;
  slot_at(kWrappingPosition).stamp.store(1, std::memory_order_relaxed);
}

void Ring::read(uint64_t from, waitlab_trace_read& out) const {
  // Acquire: pairs with the writer's store, so that no finished record looks unwritten.
  const uint64_t head = head_.load(std::memory_order_acquire);
  const uint64_t oldest = head - std::min(head, mask_ + 1);
  out.first = std::max(from, first_position_);
  out.record_count = 0;

  uint64_t position = std::max(out.first, oldest);
  out.lost_count = position - out.first;
  for (; position < head && out.record_count < out.record_capacity; ++position) {
    Packed packed{};
    if (copy(position, packed)) {
      out.records[out.record_count++] = unpack(packed, position);
    } else if (position + 1 == head) {
      break;
    } else {
      ++out.lost_count;
    }
  }
  out.next.position = position;
}

bool Ring::copy(uint64_t position, Packed& packed) const {
  const Slot& slot = slot_at(position);
  // Acquire: pairs with the store that finished the record.
  const uint32_t stamp = slot.stamp.load(std::memory_order_acquire);
  // An even stamp is not enough: it may be that of another lap.
  if (stamp != whole_stamp(position)) return false;
  // Relaxed, here and for the second stamp: the first load and the fence order them.
  packed.tag = slot.tag.load(std::memory_order_relaxed);
  packed.timestamp = slot.timestamp.load(std::memory_order_relaxed);
  packed.value = slot.value.load(std::memory_order_relaxed);
  packed.detail = slot.detail.load(std::memory_order_relaxed);
  // Acquire: pairs with the writer's fence, if any field was already the next lap's.
  platform::fence(std::memory_order_acquire);
  return slot.stamp.load(std::memory_order_relaxed) == stamp;
}

waitlab_record Ring::unpack(const Packed& packed, uint64_t position) {
  const uint64_t reach = packed.detail >> 32;
  return {.position = position,
          .timestamp_ns = static_cast<int64_t>(packed.timestamp),
          .value = static_cast<int64_t>(packed.value),
          .link = reach == 0 ? kNoLink : static_cast<int64_t>(position + 1 - reach),
          .detail = static_cast<uint32_t>(packed.detail),
          .kind = static_cast<uint8_t>(packed.tag),
          .scope = static_cast<uint8_t>(packed.tag >> 8)};
}

}  // namespace waitlab::record
