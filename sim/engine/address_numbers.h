// Numbers addresses from 0, in the order in which they are first seen.
//
// Every step looks one up and every run starts afresh, so forgetting them all costs nothing, and
// neighbours in memory are neighbours in the table. A general hash table does neither.
#pragma once

#include "sim/engine/pool.h"

namespace waitlab::sim {

class AddressNumbers {
 public:
  [[nodiscard]] uint32_t size() const { return entries_.size(); }
  void clear() { entries_.clear(); }

  // A new address gets the old size().
  uint32_t number_of(uintptr_t address) {
    const uint32_t bucket = bucket_of(address);
    const uint32_t head = head_of(bucket);
    for (uint32_t number = head; number != kNone; number = entries_[number].next) {
      if (entries_[number].address == address) return number;
    }
    const uint32_t number = heads_[bucket] = entries_.add();
    entries_[number] = {address, bucket, head};
    if (number > mask_ / 4) [[unlikely]] {
      grow();
    }
    return number;
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Entry {
    uintptr_t address;
    uint32_t bucket;
    uint32_t next;
  };

  // Pages are scattered, so that tables which lie a power of two apart do not collide.
  [[nodiscard]] uint32_t bucket_of(uintptr_t address) const {
    return static_cast<uint32_t>(((address >> 2) + (address >> 12) * 0x9E3779B1) & mask_);
  }
  // A bucket and its entry point to each other, so whatever an earlier run left in one is harmless.
  [[nodiscard]] uint32_t head_of(uint32_t bucket) const {
    const uint32_t head = heads_[bucket];
    return head < size() && entries_[head].bucket == bucket ? head : kNone;
  }

  [[gnu::noinline]] void grow() {
    heads_.assign(2 * heads_.size(), kNone);
    mask_ = heads_.size() - 1;
    for (uint32_t number = 0; number < size(); ++number) {
      Entry& entry = entries_[number];
      entry.bucket = bucket_of(entry.address);
      entry.next = heads_[entry.bucket];
      heads_[entry.bucket] = number;
    }
  }

  Pool<Entry> entries_;
  size_t mask_ = 2047;
  std::vector<uint32_t> heads_ = std::vector<uint32_t>(mask_ + 1);
};

}  // namespace waitlab::sim
