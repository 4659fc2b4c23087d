// The blocks that the extension has allocated in shared memory. Each has a red zone on either side.
#pragma once

#include "sim/live/runtime/log.h"

namespace waitlab::sim::live {

// A cache line as the server counts them, so that padding leaves a block as aligned as it was.
inline constexpr size_t kRedZoneBytes = 128;

struct SharedBlock {
  uintptr_t begin = 0;
  size_t size = 0;
  CodeOffset code = 0;
  uint64_t handle = 0;  // Its dsa_pointer, if it is in a dynamic area.
};

bool has_room_for_shared_block();
// Each returns false if the block is not tracked.
bool add_shared_block(const SharedBlock& block, std::string_view name);
bool free_shared_block(uintptr_t begin, CodeOffset code);
// Their segment has been destroyed.
void forget_shared_blocks(uintptr_t begin, size_t size);

void check_shared_access(uintptr_t address, size_t size, bool is_write, CodeOffset code);
// Reports a dynamic block whose process has exited, and to which shared memory holds no handle.
void check_shared_leaks();

// Such as "byte 16 of "my state"".
std::array<char, 96> name_of_shared(uintptr_t address);

}  // namespace waitlab::sim::live
