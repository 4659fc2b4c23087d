#include "sim/live/runtime/shared_blocks.h"

#include <algorithm>
#include <cstdio>

#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/processes.h"

namespace waitlab::sim::live {
namespace {

constexpr size_t kSharedBlocksMax = 256;

struct KnownBlock : SharedBlock {
  [[nodiscard]] bool is_freed() const { return freed_by != kNoThread; }

  std::array<char, 40> name{};
  int32_t allocator_pid = 0;
  ThreadId allocator = 0;
  ThreadId freed_by = kNoThread;
  CodeOffset freed_code = 0;
};

WAITLAB_SHARED std::array<KnownBlock, kSharedBlocksMax> known_table;  // By address.
WAITLAB_SHARED size_t known_count = 0;

std::span<KnownBlock> known() { return {known_table.data(), known_count}; }

// With its red zones.
KnownBlock* known_around(uintptr_t address) {
  const auto after =
      std::ranges::upper_bound(known(), address + kRedZoneBytes, {}, &KnownBlock::begin);
  if (after == known().begin()) return nullptr;
  KnownBlock& block = *(after - 1);
  return address < block.begin + block.size + kRedZoneBytes ? &block : nullptr;
}

[[noreturn]] void report_use(const KnownBlock& block, const char* verb, CodeOffset code) {
  report_fatal(FindingKind::kUseAfterFree,
               "{#%u} %s at {@%x} the shared block from {@%x}, which {#%u} freed at {@%x}",
               self->thread, verb, code, block.code, block.freed_by, block.freed_code);
}

bool holds_handle(uintptr_t begin, size_t size, uint64_t handle) {
  const std::span words(reinterpret_cast<const uint64_t*>(begin), size / sizeof handle);
  return std::ranges::find(words, handle) != words.end();
}

bool is_handle_kept(uint64_t handle) {
  const auto holds_it = [&](const KnownBlock& it) {
    return holds_handle(it.begin, it.size, handle);
  };
  return std::ranges::any_of(known(), holds_it) ||
         holds_handle(kArenaBegin, used_arena().size(), handle);
}

}  // namespace

bool has_room_for_shared_block() { return known_count < kSharedBlocksMax; }

bool add_shared_block(const SharedBlock& block, std::string_view name) {
  if (!has_room_for_shared_block()) return false;
  KnownBlock* place = &*std::ranges::upper_bound(known(), block.begin, {}, &KnownBlock::begin);
  KnownBlock* end = known_table.data() + known_count++;
  std::move_backward(place, end, end + 1);
  *place = {block, {}, self->pid, self->thread};
  name.copy(place->name.data(), place->name.size() - 1);
  return true;
}

bool free_shared_block(uintptr_t begin, CodeOffset code) {
  KnownBlock* block = known_around(begin);
  if (block == nullptr || block->begin != begin) return false;
  if (block->is_freed()) report_use(*block, "frees", code);
  block->freed_by = self->thread;
  block->freed_code = code;
  return true;
}

void forget_shared_blocks(uintptr_t begin, size_t size) {
  const auto is_inside = [&](const KnownBlock& it) { return it.begin - begin < size; };
  known_count = std::remove_if(known().begin(), known().end(), is_inside) - known().begin();
}

void check_shared_access(uintptr_t address, size_t size, bool is_write, CodeOffset code) {
  const KnownBlock* block = known_around(address);
  if (block == nullptr) return;
  const char* verb = is_write ? "writes" : "reads";
  if (block->is_freed()) report_use(*block, verb, code);
  if (size <= block->size && address - block->begin <= block->size - size) return;
  report_fatal(FindingKind::kOutOfBounds,
               "{#%u} %s %zu bytes at {@%x}, from %s, which has %zu bytes", self->thread, verb,
               size, code, name_of_shared(address).data(), block->size);
}

void check_shared_leaks() {
  for (const KnownBlock& block : known()) {
    if (block.handle == 0 || block.is_freed() || process_with_pid(block.allocator_pid) != nullptr ||
        is_handle_kept(block.handle)) {
      continue;
    }
    report(FindingKind::kLeak,
           "{#%u} has exited, and nothing refers to the %zu bytes of shared memory that it "
           "allocated at {@%x}",
           block.allocator, block.size, block.code);
  }
}

std::array<char, 96> name_of_shared(uintptr_t address) {
  std::array<char, 96> text{};
  const KnownBlock* block = known_around(address);
  if (block == nullptr) {
    std::snprintf(text.data(), text.size(), "byte %zu of shared memory", address - kArenaBegin);
  } else if (const auto offset = static_cast<long>(address - block->begin);
             block->name[0] != '\0') {
    std::snprintf(text.data(), text.size(), "byte %ld of \"%s\"", offset, block->name.data());
  } else {
    std::snprintf(text.data(), text.size(), "byte %ld of {#%u}'s block from {@%x}", offset,
                  block->allocator, block->code);
  }
  return text;
}

}  // namespace waitlab::sim::live
