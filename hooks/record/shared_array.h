// An array in shared memory that is never constructed, so its pages cost nothing until used.
#pragma once

#include <cstddef>
#include <type_traits>

#include "hooks/record/platform.h"

namespace waitlab::record {

template <typename T>
class SharedArray {
  static_assert(std::is_trivially_default_constructible_v<T>, "zeroed memory must be a valid T");

 public:
  explicit SharedArray(size_t size)
      : items_(static_cast<T*>(platform::allocate(size * sizeof(T)))), size_(size) {}
  SharedArray(const SharedArray&) = delete;
  SharedArray& operator=(const SharedArray&) = delete;
  ~SharedArray() {
    if (items_ != nullptr) platform::deallocate(items_, size_ * sizeof(T));
  }

  [[nodiscard]] bool allocated() const { return items_ != nullptr; }
  [[nodiscard]] size_t size() const { return size_; }
  T& operator[](size_t index) const { return items_[index]; }

 private:
  T* items_;
  size_t size_;
};

// Adds to a counter that only this process writes, without the cost of a locked instruction.
inline uint64_t add_as_only_writer(platform::Shared<uint64_t>& counter, uint64_t delta) {
  const uint64_t sum = counter.peek() + delta;
  // Relaxed: readers either take each counter alone, or are ordered by a SequenceLock.
  counter.store(sum, std::memory_order_relaxed);
  return sum;
}

}  // namespace waitlab::record
