// The simulated shared memory. Nothing freed is reused within a run, so a late access is caught.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace waitlab::sim {

class Arena {
 public:
  static constexpr size_t kBytesMax = size_t{4} << 30;
  static constexpr uint32_t kNoBlock = UINT32_MAX;

  struct Block {
    size_t offset;
    size_t size;
  };

  Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  void reset();
  // Zeroed memory, or null when the arena is full. Blocks are numbered in order of allocation.
  void* allocate(size_t size);

  [[nodiscard]] const Block& block(uint32_t index) const { return blocks_[index]; }
  // The block that holds all of this range, or kNoBlock.
  [[nodiscard]] uint32_t block_of(const void* address, size_t size) const;
  [[nodiscard]] size_t offset_of(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(memory_);
  }
  [[nodiscard]] size_t used_bytes() const { return used_bytes_; }

  // A word of bookkeeping for every four bytes. Whoever sets one clears it before the next run.
  uint32_t& shadow(size_t offset) { return shadow_[offset / 4]; }

 private:
  char* memory_;
  uint32_t* shadow_;
  size_t used_bytes_ = 0;
  size_t dirty_bytes_ = 0;  // Beyond this, the kernel's zeroes are untouched.
  std::vector<Block> blocks_;
};

}  // namespace waitlab::sim
