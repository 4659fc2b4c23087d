#include "sim/live/runtime/private_blocks.h"

#include <malloc.h>

#include <algorithm>

#include "sim/live/runtime/extension.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/processes.h"
#include "sim/live/runtime/system.h"

extern "C" {
void __libc_free(void* block);                   // NOLINT(bugprone-reserved-identifier)
void* __libc_realloc(void* block, size_t size);  // NOLINT(bugprone-reserved-identifier)
}

namespace waitlab::sim::live {
namespace {

constexpr size_t kPrivateBlocksMax = 256;
constexpr size_t kHeldBackMax = 48;

struct Tracked : PrivateBlock {
  void* held_back = nullptr;  // What malloc gave, once that has been freed.
  uint32_t freed_order = 0;
  CodeOffset freed_code = 0;  // 0 if it went with its context, or the server freed it.
  bool is_old = false;
  std::array<uintptr_t, 16> dangling{};  // Words that pointed into it before it was allocated.
};

std::array<Tracked, kPrivateBlocksMax> tracked_table;  // By address.
size_t tracked_count;
size_t held_back_count;
uint32_t free_count;

std::span<Tracked> tracked() { return {tracked_table.data(), tracked_count}; }

// The last that begins at or before this.
Tracked* tracked_before(uintptr_t address) {
  const auto after = std::ranges::upper_bound(tracked(), address, {}, &Tracked::begin);
  return after == tracked().begin() ? nullptr : &*(after - 1);
}

// A memory context puts its headers before the block.
Tracked* tracked_within(void* allocation) {
  if (allocation == nullptr) return nullptr;
  const auto first =
      std::ranges::lower_bound(tracked(), address_of(allocation), {}, &Tracked::begin);
  if (first == tracked().end() || first->begin - address_of(allocation) > 256) return nullptr;
  return first->begin - address_of(allocation) < malloc_usable_size(allocation) ? &*first : nullptr;
}

void forget(Tracked& block) {
  std::move(&block + 1, tracked_table.data() + tracked_count--, &block);
}

void release_oldest_held_back() {
  Tracked& oldest = *std::ranges::min_element(tracked(), {}, [](const Tracked& it) {
    return it.held_back != nullptr ? it.freed_order : UINT32_MAX;
  });
  __libc_free(oldest.held_back);
  --held_back_count;
  forget(oldest);
}

[[noreturn]] void report_freed(const Tracked& block, const char* verb, CodeOffset code) {
  if (block.freed_code == 0) {
    report_fatal(FindingKind::kUseAfterFree,
                 "{#%u} %s at {@%x} the block from {@%x}, which the server has freed", self->thread,
                 verb, code, block.code);
  }
  report_fatal(FindingKind::kUseAfterFree,
               "{#%u} %s at {@%x} the block from {@%x}, which was freed at {@%x}", self->thread,
               verb, code, block.code, block.freed_code);
}

bool would_last(const PrivateBlock& block) {
  return block.context == nullptr || block.context == TopMemoryContext;
}

// Whether `accepts` the address of some word of this memory that points into the block.
template <typename Accept>
bool any_pointer(std::span<const char> memory, const Tracked& block, Accept accepts) {
  const uintptr_t first = (address_of(memory.data()) + 7) / 8 * 8;
  const uintptr_t end = address_of(memory.data()) + memory.size();
  for (uintptr_t at = first; at + sizeof at <= end; at += sizeof at) {
    if (*reinterpret_cast<const uintptr_t*>(at) - block.begin <= block.size && accepts(at))
      return true;
  }
  return false;
}

template <typename Accept>
bool any_servers_pointer(const Tracked& block, Accept accepts) {
  const size_t heap_size = mallinfo2().arena;
  return any_pointer({static_cast<const char*>(sbrk(0)) - heap_size, heap_size}, block, accepts) ||
         any_pointer(server_program.variables, block, accepts);
}

// Its address has usually been in use before, and what still points there must not hide a leak.
void note_dangling_pointers(Tracked& block) {
  size_t count = 0;
  any_servers_pointer(block, [&](uintptr_t word) {
    block.dangling[count++] = word;
    return count == block.dangling.size();
  });
}

bool is_reachable(const Tracked& block) {
  const auto is_newer = [&](uintptr_t word) {
    return std::ranges::count(block.dangling, word) == 0;
  };
  return any_pointer(extension.variables, block, is_newer) || any_servers_pointer(block, is_newer);
}

}  // namespace

bool has_room_for_private_block() { return tracked_count < kPrivateBlocksMax; }

void add_private_block(const PrivateBlock& block) {
  Tracked* place = &*std::ranges::upper_bound(tracked(), block.begin, {}, &Tracked::begin);
  Tracked* end = tracked_table.data() + tracked_count++;
  std::move_backward(place, end, end + 1);
  *place = {block};
  if (would_last(block)) note_dangling_pointers(*place);
}

std::optional<PrivateBlock> live_private_block(uintptr_t begin, CodeOffset code) {
  const Tracked* block = tracked_before(begin);
  if (block == nullptr || block->begin != begin) return std::nullopt;
  if (block->held_back != nullptr) report_freed(*block, "frees", code);
  return *block;
}

void before_private_free(uintptr_t begin, CodeOffset code) {
  if (live_private_block(begin, code)) tracked_before(begin)->freed_code = code;
}

void check_private_access(uintptr_t address, size_t size, bool is_write, CodeOffset code) {
  // Most are of the stack, which lies above the heap.
  if (tracked_count == 0) return;
  const Tracked& last = tracked_table[tracked_count - 1];
  if (address >= last.begin + last.padded_size) return;
  const Tracked* block = tracked_before(address);
  if (block == nullptr || address >= block->begin + block->padded_size) return;
  const char* verb = is_write ? "writes" : "reads";
  if (block->held_back != nullptr) report_freed(*block, verb, code);
  if (size <= block->size && address - block->begin <= block->size - size) return;
  report_fatal(FindingKind::kOutOfBounds,
               "{#%u} %s %zu bytes at {@%x}, at offset %zu of the %zu bytes from {@%x}",
               self->thread, verb, size, code, address - block->begin, block->size, block->code);
}

void check_private_leaks() {
  for (const Tracked& block : tracked()) {
    if (!would_last(block) || block.is_old || block.held_back != nullptr || is_reachable(block))
      continue;
    report(FindingKind::kLeak, "{#%u} has lost the %zu bytes that it allocated at {@%x}",
           self->thread, block.size, block.code);
  }
}

void age_private_blocks() {
  while (held_back_count != 0) release_oldest_held_back();
  for (Tracked& block : tracked()) block.is_old = true;
}

WAITLAB_REPLACE(void, free, (void* allocation)) {
  Tracked* block = tracked_within(allocation);
  if (block == nullptr) return __libc_free(allocation);
  if (block->held_back != nullptr) report_freed(*block, "has the server free", 0);
  block->held_back = allocation;
  block->freed_order = ++free_count;
  // What it pointed to must not seem reachable through it.
  std::memset(reinterpret_cast<void*>(block->begin), 0x7F, block->size);
  if (++held_back_count > kHeldBackMax) release_oldest_held_back();
}

WAITLAB_REPLACE(void*, realloc, (void* allocation, size_t size)) {
  if (Tracked* block = tracked_within(allocation)) {
    if (block->held_back != nullptr) report_freed(*block, "has the server resize", 0);
    forget(*block);
  }
  return __libc_realloc(allocation, size);
}

}  // namespace waitlab::sim::live
