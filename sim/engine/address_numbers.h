// Numbers addresses from 0, in the order in which they are first seen.
//
// Every step looks one up and every run starts afresh, so forgetting them all must cost nothing. A
// general hash table spent a tenth of a search on that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace waitlab::sim {

class AddressNumbers {
 public:
  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(addresses_.size()); }
  void clear() { addresses_.clear(); }

  // A new address gets the old size().
  uint32_t number_of(uintptr_t address) {
    if (4 * addresses_.size() >= slots_.size()) grow();
    size_t slot = address * 0x9E3779B97F4A7C15 >> shift_;
    for (; is_taken(slot); slot = (slot + 1) & (slots_.size() - 1)) {
      if (addresses_[slots_[slot]].address == address) return slots_[slot];
    }
    slots_[slot] = size();
    addresses_.push_back({address, slot});
    return slots_[slot];
  }

 private:
  struct Entry {
    uintptr_t address;
    size_t slot;
  };

  // A slot and its entry point to each other, so whatever an earlier run left in one is harmless.
  [[nodiscard]] bool is_taken(size_t slot) const {
    return slots_[slot] < size() && addresses_[slots_[slot]].slot == slot;
  }

  [[gnu::noinline]] void grow() {
    shift_ -= slots_.empty() ? 11 : 1;
    slots_.resize(size_t{1} << (64 - shift_));
    std::vector<Entry> known;
    known.swap(addresses_);
    for (const Entry& entry : known) number_of(entry.address);
  }

  std::vector<Entry> addresses_;
  std::vector<uint32_t> slots_;
  int shift_ = 64;
};

}  // namespace waitlab::sim
