// The blocks that the extension has allocated in this process's own memory. Each has a red zone
// after it, and when it is freed it is held back for a while.
#pragma once

#include <optional>

#include "sim/live/runtime/log.h"
#include "sim/live/runtime/postgres.h"

namespace waitlab::sim::live {

struct PrivateBlock {
  uintptr_t begin;
  size_t size;
  size_t padded_size;
  CodeOffset code;
  MemoryContextData* context = nullptr;  // Null if it is from malloc.
};

bool has_room_for_private_block();
void add_private_block(const PrivateBlock& block);
// These two report a block that has been freed already.
std::optional<PrivateBlock> live_private_block(uintptr_t begin, CodeOffset code);
void before_private_free(uintptr_t begin, CodeOffset code);

void check_private_access(uintptr_t address, size_t size, bool is_write, CodeOffset code);

// Reports a block that would last as long as the process, and that nothing points to.
// REQUIRES: none of the extension's functions is running.
void check_private_leaks();
// What exists at the snapshot is not a run's to leak.
void age_private_blocks();

}  // namespace waitlab::sim::live
