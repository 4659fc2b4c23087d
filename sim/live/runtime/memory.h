// Where the runtime keeps things. Every process is a fork of the postmaster, so each of these is at
// the same address in all of them. Only the holder of the baton touches what is shared.
//
//   an ordinary variable  each process has its own, and a reset restores it
//   WAITLAB_SHARED        there is one for the server, and a reset restores it
//   WAITLAB_LASTING       there is one for the server, and a reset leaves it alone
//   operator new          shared, and valid until the next run begins
//   the arena             the server's own shared memory: the main region, and then each segment
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#define WAITLAB_SHARED [[gnu::section(".waitlab.shared")]] constinit
#define WAITLAB_LASTING [[gnu::section(".waitlab.lasting")]] constinit

namespace waitlab::sim::live {

inline constexpr size_t kPageBytes = 4096;

// The address is fixed, so that pointers into shared memory are the same in every server.
inline constexpr uintptr_t kArenaBegin = 0x2000'0000'0000;
inline constexpr size_t kArenaBytes = size_t{2} << 30;

constexpr bool is_in_arena(uintptr_t address) { return address - kArenaBegin < kArenaBytes; }
constexpr size_t whole_pages(size_t size) {
  return (size + kPageBytes - 1) / kPageBytes * kPageBytes;
}

// REQUIRES, for these two: nothing has been forked yet.
void map_memory();
char* map_shared(size_t size);

// Zeroed pages, with an unused one after them. Returns 0 if the arena is full.
uintptr_t take_from_arena(size_t size);
std::span<char> used_arena();
std::span<char> shared_variables();

// Frees everything that operator new has returned.
void empty_run_heap();

}  // namespace waitlab::sim::live
