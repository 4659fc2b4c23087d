// A ring of trace records that overwrites its oldest.
//
// One process appends, and never waits. Any number read, without a lock and without retrying.
// Position p lives in slot p mod capacity, whose stamp is 2p + 1 while p is being written and
// 2p + 2 once it is whole. The head moves before the slot is touched, so:
//
//   - every position before head - 1 was finished, and a wrong stamp there means "overwritten";
//   - position head - 1 may still be in the writer's hands, and a wrong stamp there means "later".
//
// Stamps have 32 bits. A reader that is suspended in the middle of one read() while the writer
// appends a multiple of 2^31 records could take a new record for an old one.
#pragma once

#include <waitlab/types.h>

#include "hooks/record/platform.h"
#include "hooks/record/record.h"

namespace waitlab::record {

class Ring {
 public:
  // Returns null if memory is refused. REQUIRES: capacity is a power of two.
  static Ring* create(uint32_t capacity, uint64_t first_position);
  static void destroy(Ring* ring);

  // For the writer only.
  [[nodiscard]] int64_t next_position() const { return static_cast<int64_t>(head_.peek()); }

  void append(const Record& record) {
    const uint64_t position = head_.peek();
    Slot& slot = slot_at(position);
    // Release: whoever sees this head sees every earlier position finished.
    head_.store(position + 1, std::memory_order_release);
    // Relaxed, here and for the fields: the fence and the last store order them.
    slot.stamp.store(whole_stamp(position) - 1, std::memory_order_relaxed);
    // Release: a reader that sees any new field also sees that the old stamp is gone.
    platform::fence(std::memory_order_release);
    const Packed packed = pack(record, position);
    slot.tag.store(packed.tag, std::memory_order_relaxed);
    slot.timestamp.store(packed.timestamp, std::memory_order_relaxed);
    slot.value.store(packed.value, std::memory_order_relaxed);
    slot.detail.store(packed.detail, std::memory_order_relaxed);
    // Release: a reader that sees this stamp sees the fields.
    slot.stamp.store(whole_stamp(position), std::memory_order_release);
  }

  // Reads from position `from`, or from the beginning if that is earlier. Fills in everything
  // about positions; the ring's identity is the caller's business.
  void read(uint64_t from, waitlab_trace_read& out) const;

 private:
  struct Slot {
    platform::Shared<uint32_t> stamp;
    platform::Shared<uint32_t> tag;
    platform::Shared<uint64_t> timestamp;
    platform::Shared<uint64_t> value;
    platform::Shared<uint64_t> detail;
  };
  static_assert(sizeof(Slot) == 32);

  // A link is stored as 1 + its distance back, in the high half of `detail`.
  struct Packed {
    uint32_t tag;
    uint64_t timestamp;
    uint64_t value;
    uint64_t detail;
  };

  Ring(uint32_t capacity, uint64_t first_position);

  static uint32_t whole_stamp(uint64_t position) { return static_cast<uint32_t>(2 * position + 2); }

  static Packed pack(const Record& record, uint64_t position) {
    Scope scope = record.scope;
    uint64_t reach = record.link == kNoLink ? 0 : position + 1 - static_cast<uint64_t>(record.link);
    if (reach > UINT32_MAX) [[unlikely]] {
      scope = Scope::kUnknown;
      reach = 0;
    }
    return {.tag = static_cast<uint32_t>(record.kind) | static_cast<uint32_t>(scope) << 8,
            .timestamp = static_cast<uint64_t>(record.timestamp_ns),
            .value = static_cast<uint64_t>(record.value),
            .detail = record.detail | reach << 32};
  }

  static waitlab_record unpack(const Packed& packed, uint64_t position);
  [[nodiscard]] bool copy(uint64_t position, Packed& packed) const;
  [[nodiscard]] Slot& slot_at(uint64_t position) const { return slots_[position & mask_]; }

  platform::Shared<uint64_t> head_{};
  const uint64_t mask_;
  const uint64_t first_position_;
  Slot* const slots_;  // They follow this object in its allocation.
};

}  // namespace waitlab::record
