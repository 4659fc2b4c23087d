// An array that a run fills and the next one empties. It keeps its memory, and leaves a new element
// as it finds it: a step adds several, and building each twice would be most of its cost.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace waitlab::sim {

template <typename T>
class Pool {
 public:
  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(size_); }
  void clear() { size_ = 0; }

  // Returns the index of the first. References to elements do not survive it.
  uint32_t add(size_t count = 1) {
    if (size_ + count > capacity_) [[unlikely]] {
      grow(size_ + count);
    }
    size_ += count;
    return static_cast<uint32_t>(size_ - count);
  }

  T& operator[](size_t index) { return elements_[index]; }
  const T& operator[](size_t index) const { return elements_[index]; }
  [[nodiscard]] std::span<const T> all() const { return std::span(elements_).first(size_); }

 private:
  [[gnu::noinline]] void grow(size_t needed) { elements_.resize(capacity_ = 2 * needed); }

  size_t size_ = 0;
  size_t capacity_ = 0;
  std::vector<T> elements_;
};

}  // namespace waitlab::sim
