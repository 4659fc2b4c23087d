#include "sim/engine/arena.h"

#include <sys/mman.h>

#include <array>
#include <cstring>
#include <new>

#include "sim/engine/sanitizer.h"

namespace waitlab::sim {
namespace {

constexpr size_t kAlignment = 64;  // Also the least gap between blocks, which ASan watches.
constexpr size_t kRegionBytesMin = size_t{16} << 20;

// Most of a block goes unused, and looking is cheaper than writing.
void zero(char* start, size_t size) {
  static constexpr std::array<char, 2048> kZeroes{};
  for (size_t at = 0; at < size; at += kZeroes.size()) {
    const size_t count = std::min(kZeroes.size(), size - at);
    if (std::memcmp(start + at, kZeroes.data(), count) != 0) std::memset(start + at, 0, count);
  }
}

size_t padded(size_t size) { return (size + 2 * kAlignment - 1) / kAlignment * kAlignment; }

}  // namespace

void Arena::reset() {
  for (const Block& block : blocks_) {
    unpoison(reinterpret_cast<char*>(block.address) + block.size, padded(block.size) - block.size);
  }
  for (Region& region : regions_) region = {region.start, region.size, 0, region.dirty_size};
  blocks_.clear();
  region_ = used_size_ = 0;
  last_found_ = kNoBlock;
}

Arena::Block* Arena::allocate(size_t size) {
  if (size > kBytesMax || padded(size) > kBytesMax - used_size_) return nullptr;
  const auto has_room = [&](const Region& it) { return padded(size) <= it.size - it.used_size; };
  while (region_ < regions_.size() && !has_room(regions_[region_])) ++region_;
  if (region_ == regions_.size()) {
    const size_t region_size = std::max(kRegionBytesMin, padded(size));
    void* memory = mmap(nullptr, region_size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    regions_.push_back({static_cast<char*>(memory), region_size});
  }
  Region& region = regions_[region_];
  char* const start = region.start + region.used_size;
  zero(start, std::min(size, region.dirty_size - region.used_size));
  poison(start + size, padded(size) - size);
  if (region.used_size == 0) region.first_block = static_cast<BlockId>(blocks_.size());
  region.end_block = static_cast<BlockId>(blocks_.size() + 1);
  region.used_size += padded(size);
  region.dirty_size = std::max(region.dirty_size, region.used_size);
  used_size_ += padded(size);
  return &blocks_.emplace_back(Block{reinterpret_cast<uintptr_t>(start), size});
}

[[gnu::noinline]] Arena::BlockId Arena::search(uintptr_t address, size_t size) const {
  for (const Region& region : regions_) {
    if (address - reinterpret_cast<uintptr_t>(region.start) >= region.used_size) continue;
    const Block* block =
        std::ranges::upper_bound(&blocks_[region.first_block], blocks_.data() + region.end_block,
                                 address, {}, &Block::address) -
        1;
    if (block->holds(address, size)) return last_found_ = BlockId(block - blocks_.data());
  }
  return kNoBlock;
}

}  // namespace waitlab::sim
