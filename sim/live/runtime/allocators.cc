#include "sim/live/runtime/allocators.h"

#include <cstdlib>

#include "sim/live/runtime/accesses.h"
#include "sim/live/runtime/calls.h"
#include "sim/live/runtime/extension.h"
#include "sim/live/runtime/faults.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/postgres.h"
#include "sim/live/runtime/private_blocks.h"
#include "sim/live/runtime/races.h"
#include "sim/live/runtime/shared_blocks.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"
#include "sim/live/runtime/wait_hooks.h"

#define WAITLAB_CALL_SITE code_offset(__builtin_return_address(0))

namespace waitlab::sim::live {
namespace {

// Larger blocks go untracked, so that padding never takes a request over one of the server's
// limits.
constexpr size_t kTrackedBytesMax = 256 << 20;
// A context takes a chunk above 8 kB straight from malloc, and gives it back however it is freed:
// by pfree, or with the whole context. That is how the runtime learns of both.
constexpr size_t kOwnBlockBytes = 8200;

size_t requested_bytes;
size_t taken_bytes;

// ---- Private memory ----

void* allocate_in(MemoryContextData* context, size_t size, int flags, CodeOffset code) {
  const bool is_general = context->type == TopMemoryContext->type;
  if (!is_general || size > kTrackedBytesMax || !has_room_for_private_block()) {
    return MemoryContextAllocExtended(context, size, flags);
  }
  const size_t padded_size = std::max(size + kRedZoneBytes, kOwnBlockBytes);
  void* block = MemoryContextAllocExtended(context, padded_size, flags & ~kAllocateZeroed);
  if (block == nullptr) return nullptr;
  if ((flags & kAllocateZeroed) != 0) std::memset(block, 0, size);
  add_private_block({address_of(block), size, padded_size, code, context});
  return block;
}

void* context_allocate(MemoryContextData* context, size_t size, int flags, CodeOffset code) {
  const bool may_return_null = (flags & kAllocateOrNull) != 0;
  if (is_allocation_refused("palloc", code, may_return_null, !may_return_null)) return nullptr;
  return allocate_in(context, size, flags, code);
}

template <int kFlags>
void* checked_palloc(size_t size) {
  return context_allocate(CurrentMemoryContext, size, kFlags, WAITLAB_CALL_SITE);
}
void* checked_palloc_extended(size_t size, int flags) {
  return context_allocate(CurrentMemoryContext, size, flags, WAITLAB_CALL_SITE);
}
template <int kFlags>
void* checked_context_alloc(MemoryContextData* context, size_t size) {
  return context_allocate(context, size, kFlags, WAITLAB_CALL_SITE);
}
void* checked_context_alloc_extended(MemoryContextData* context, size_t size, int flags) {
  return context_allocate(context, size, flags, WAITLAB_CALL_SITE);
}

void free_with(void (*release)(void*), void* block, CodeOffset code) {
  leave_extension();
  if (block != nullptr) forbid_in_wait_hook("frees memory", code);
  before_private_free(address_of(block), code);
  release(block);
}
void checked_pfree(void* block) { free_with(pfree, block, WAITLAB_CALL_SITE); }
void checked_free(void* block) { free_with(std::free, block, WAITLAB_CALL_SITE); }

// It always moves the block, so that a use of the old one is noticed.
void* checked_repalloc(void* block, size_t size) {
  const CodeOffset code = WAITLAB_CALL_SITE;
  is_allocation_refused("repalloc", code, /*may_return_null=*/false, /*may_raise=*/true);
  const std::optional<PrivateBlock> old = live_private_block(address_of(block), code);
  if (!old) return repalloc(block, size);
  void* moved = allocate_in(old->context, size, 0, code);
  std::memcpy(moved, block, std::min(size, old->size));
  free_with(pfree, block, code);
  return moved;
}

void* heap_allocate(size_t size, CodeOffset code) {
  if (is_allocation_refused("malloc", code, /*may_return_null=*/true, /*may_raise=*/false)) {
    errno = ENOMEM;
    return nullptr;
  }
  if (size > kTrackedBytesMax || !has_room_for_private_block()) return std::malloc(size);
  void* block = std::malloc(size + kRedZoneBytes);
  if (block != nullptr) add_private_block({address_of(block), size, size + kRedZoneBytes, code});
  return block;
}

void* checked_malloc(size_t size) { return heap_allocate(size, WAITLAB_CALL_SITE); }

void* checked_calloc(size_t count, size_t item_size) {
  size_t size = 0;
  if (__builtin_mul_overflow(count, item_size, &size)) return nullptr;
  void* block = heap_allocate(size, WAITLAB_CALL_SITE);
  return block != nullptr ? std::memset(block, 0, size) : nullptr;
}

void* checked_realloc(void* block, size_t size) {
  const CodeOffset code = WAITLAB_CALL_SITE;
  leave_extension();
  const std::optional<PrivateBlock> old = live_private_block(address_of(block), code);
  if (block != nullptr && !old) return std::realloc(block, size);
  void* moved = heap_allocate(size, code);
  if (moved == nullptr || block == nullptr) return moved;
  std::memcpy(moved, block, std::min(size, old->size));
  free_with(std::free, block, code);
  return moved;
}

// ---- The main region of shared memory ----

void checked_request(size_t size) {
  requested_bytes += size;
  // The red zones must fit as well.
  RequestAddinShmemSpace(size + 16 * kRedZoneBytes);
}

void take(size_t size, CodeOffset code) {
  taken_bytes += size;
  if (taken_bytes <= requested_bytes) return;
  report(FindingKind::kOverdraft,
         "the extension has taken %zu bytes of shared memory by {@%x}, but requested only %zu",
         taken_bytes, code, requested_bytes);
}

void* checked_init_struct(const char* name, size_t size, bool* found) {
  const CodeOffset code = WAITLAB_CALL_SITE;
  step_in_server("ShmemInitStruct", code);
  char* block = static_cast<char*>(ShmemInitStruct(name, size + 2 * kRedZoneBytes, found));
  if (!*found) {
    take(size, code);
    add_shared_block({.begin = address_of(block + kRedZoneBytes), .size = size, .code = code},
                     name);
  }
  return block + kRedZoneBytes;
}

void* checked_shmem_alloc(size_t size) {
  const CodeOffset code = WAITLAB_CALL_SITE;
  step_in_server("ShmemAlloc", code);
  char* block = static_cast<char*>(ShmemAlloc(size + 2 * kRedZoneBytes)) + kRedZoneBytes;
  take(size, code);
  add_shared_block({.begin = address_of(block), .size = size, .code = code}, "");
  return block;
}

void* checked_init_hash(const char* name, long initial_count, long count_max, size_t* options,
                        int flags) {
  constexpr int kPartitioned = 1;
  constexpr size_t kEntrySizeField = 5;
  leave_extension();
  // The entries alone, which is less than the table takes.
  if (self == &postmaster()) take(initial_count * options[kEntrySizeField], WAITLAB_CALL_SITE);
  void* table = ShmemInitHash(name, initial_count, count_max, options, flags);
  // Each partition has a lock of its own, so calls on such a table may overlap.
  if ((flags & kPartitioned) == 0) note_shared_hash_table(table, name);
  return table;
}

// ---- Dynamic shared areas ----

uint64_t checked_dsa_allocate(void* area, size_t size, int flags) {
  const CodeOffset code = WAITLAB_CALL_SITE;
  const bool may_return_null = (flags & kAllocateOrNull) != 0;
  // Whatever the flags, it raises an error if it cannot make a segment.
  if (is_allocation_refused("dsa_allocate", code, may_return_null, /*may_raise=*/true)) return 0;
  // Padding, and holding on to freed blocks, would take an area over a limit that it was given.
  if (size > kTrackedBytesMax || !has_room_for_shared_block() ||
      is_imported("dsa_set_size_limit")) {
    return dsa_allocate_extended(area, size, flags);
  }
  const uint64_t padded = dsa_allocate_extended(area, size + 2 * kRedZoneBytes, flags);
  if (padded == 0) return 0;
  const uint64_t handle = padded + kRedZoneBytes;
  const SharedBlock block = {.begin = address_of(dsa_get_address(area, handle)),
                             .size = size,
                             .code = code,
                             .handle = handle};
  if (add_shared_block(block, "")) return handle;
  // Another process has taken the last room meanwhile.
  return padded;
}

// A tracked block is never really freed, so that any later use of it is noticed.
void checked_dsa_free(void* area, uint64_t handle) {
  const CodeOffset code = WAITLAB_CALL_SITE;
  forbid_in_wait_hook("frees memory", code);
  step_in_server("dsa_free", code);
  if (!free_shared_block(address_of(dsa_get_address(area, handle)), code)) dsa_free(area, handle);
}

template <typename Function>
std::pair<std::string_view, void*> entry(std::string_view name, Function* function) {
  return {name, reinterpret_cast<void*>(function)};
}

}  // namespace

void* checked_allocator(std::string_view name) {
  const std::array allocators = {
      entry("palloc", checked_palloc<0>),
      entry("palloc0", checked_palloc<kAllocateZeroed>),
      entry("palloc_extended", checked_palloc_extended),
      entry("MemoryContextAlloc", checked_context_alloc<0>),
      entry("MemoryContextAllocHuge", checked_context_alloc<kAllocateHuge>),
      entry("MemoryContextAllocZero", checked_context_alloc<kAllocateZeroed>),
      entry("MemoryContextAllocZeroAligned", checked_context_alloc<kAllocateZeroed>),
      entry("MemoryContextAllocExtended", checked_context_alloc_extended),
      entry("repalloc", checked_repalloc),
      entry("pfree", checked_pfree),
      entry("malloc", checked_malloc),
      entry("calloc", checked_calloc),
      entry("realloc", checked_realloc),
      entry("free", checked_free),
      entry("RequestAddinShmemSpace", checked_request),
      entry("ShmemInitStruct", checked_init_struct),
      entry("ShmemAlloc", checked_shmem_alloc),
      entry("ShmemInitHash", checked_init_hash),
      entry("dsa_allocate_extended", checked_dsa_allocate),
      entry("dsa_free", checked_dsa_free),
  };
  for (const auto& [known, allocator] : allocators) {
    if (known == name) return allocator;
  }
  return nullptr;
}

}  // namespace waitlab::sim::live
