#include "sim/engine/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "sim/engine/sanitizer.h"

namespace waitlab::sim {
namespace {

constexpr size_t kAlignment = 64;  // Also the least gap between blocks, which ASan watches.

void* reserve_address_space() {
  void* memory = mmap(nullptr, Arena::kBytesMax, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return memory;
}

// Most of a block goes unused, and looking is cheaper than writing. Blocks start on a line, and
// the gap after each is longer than one.
__attribute__((no_sanitize("address", "undefined"))) void zero_lines(char* start, size_t size) {
  using Quarter [[gnu::vector_size(kAlignment / 4), gnu::may_alias]] = uint64_t;
  auto* const end = reinterpret_cast<Quarter*>(start + size);
  for (auto* line = reinterpret_cast<Quarter*>(start); line < end; line += 4) {
    const Quarter any = line[0] | line[1] | line[2] | line[3];
    if ((any[0] | any[1]) != 0) line[0] = line[1] = line[2] = line[3] = Quarter{};
  }
}

size_t padded(size_t size) { return (size + 2 * kAlignment - 1) / kAlignment * kAlignment; }

}  // namespace

Arena::Arena()
    : memory_(static_cast<char*>(reserve_address_space())),
      shadow_(static_cast<uint32_t*>(reserve_address_space())) {}

Arena::~Arena() {
  reset();
  munmap(memory_, kBytesMax);
  munmap(shadow_, kBytesMax);
}

void Arena::reset() {
  for (const Block& block : blocks_) {
    ASAN_UNPOISON_MEMORY_REGION(memory_ + block.offset + block.size,
                                padded(block.size) - block.size);
  }
  blocks_.clear();
  used_bytes_ = 0;
}

void* Arena::allocate(size_t size) {
  if (size > kBytesMax || padded(size) > kBytesMax - used_bytes_) return nullptr;
  char* const start = memory_ + used_bytes_;
  if (used_bytes_ < dirty_bytes_) zero_lines(start, std::min(size, dirty_bytes_ - used_bytes_));
  ASAN_POISON_MEMORY_REGION(start + size, padded(size) - size);
  blocks_.push_back({used_bytes_, size});
  used_bytes_ += padded(size);
  dirty_bytes_ = std::max(dirty_bytes_, used_bytes_);
  return start;
}

uint32_t Arena::block_of(const void* address, size_t size) const {
  const size_t offset = offset_of(address);
  const auto after = std::upper_bound(blocks_.begin(), blocks_.end(), offset,
                                      [](size_t at, const Block& it) { return at < it.offset; });
  if (after == blocks_.begin()) return kNoBlock;
  const Block& block = *(after - 1);
  const size_t within = offset - block.offset;
  if (within > block.size || size > block.size - within) return kNoBlock;
  return static_cast<uint32_t>(after - 1 - blocks_.begin());
}

}  // namespace waitlab::sim
