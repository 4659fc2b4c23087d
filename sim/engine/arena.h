// The shared memory of a run on fibers. Nothing freed is reused within a run, so a late access is
// caught.
#pragma once

#include <span>

#include "sim/engine/happens_before.h"

namespace waitlab::sim {

class Arena {
 public:
  static constexpr size_t kBytesMax = size_t{4} << 30;

  using BlockId = uint32_t;
  static constexpr BlockId kNoBlock = UINT32_MAX;
  struct Block {
    [[nodiscard]] bool holds(uintptr_t start, size_t count) const {
      return start - address <= size && count <= size - (start - address);
    }

    uintptr_t address;
    size_t size;
    // The rest is kept by a search. Allocating counts as a plain write to the whole block, since
    // constructors go unseen.
    ThreadId allocator = kNoThread;  // None, for what was there before the threads started.
    Epoch allocated_at = 0;
    ClockId last_uses = 0;
    bool is_freed = false;
    Site site;  // Of its allocation, or else of its freeing.
  };

  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  void reset();
  // Zeroed memory, or null past kBytesMax.
  Block* allocate(size_t size);
  // The block that holds all of these bytes.
  [[nodiscard]] BlockId find(uintptr_t address, size_t size) const {
    return last_found_ != kNoBlock && blocks_[last_found_].holds(address, size)
               ? last_found_
               : search(address, size);
  }
  Block& operator[](BlockId id) { return blocks_[id]; }
  [[nodiscard]] std::span<const Block> blocks() const { return blocks_; }

 private:
  // Mapped when it is first needed, and kept for later runs.
  struct Region {
    char* start;
    size_t size;
    size_t used_size = 0;
    size_t dirty_size = 0;  // Beyond this, the kernel's zeroes are untouched.
    BlockId first_block = 0;
    BlockId end_block = 0;
  };

  [[nodiscard]] BlockId search(uintptr_t address, size_t size) const;

  std::vector<Region> regions_;
  size_t region_ = 0;  // The one that is being filled.
  size_t used_size_ = 0;
  std::vector<Block> blocks_;
  mutable BlockId last_found_ = kNoBlock;
};

}  // namespace waitlab::sim
