#include "sim/live/runtime/memory.h"

#include <sys/mman.h>

#include <cstring>
#include <new>

#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/system.h"

// runtime.ld defines these.
extern "C" {
[[gnu::visibility("hidden")]] extern char waitlab_shared_begin[];
[[gnu::visibility("hidden")]] extern char waitlab_lasting_begin[];
[[gnu::visibility("hidden")]] extern char waitlab_lasting_end[];
}

namespace waitlab::sim::live {
namespace {

constexpr size_t kRunHeapBytes = size_t{1} << 30;

WAITLAB_SHARED size_t arena_used_bytes = 0;
WAITLAB_LASTING size_t run_heap_used_bytes = 0;
char* run_heap;

char* map_shared_at(uintptr_t address, size_t size, int flags) {
  const long mapped = syscall(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0L);
  if (mapped == -1) give_up("cannot map shared memory");
  return reinterpret_cast<char*>(mapped);
}

void* take_from_run_heap(size_t size, size_t alignment) {
  const size_t begin = (run_heap_used_bytes + alignment - 1) / alignment * alignment;
  if (size > kRunHeapBytes - begin) {
    report_fatal(FindingKind::kUnsupported, "the run needs more memory than the runtime has");
  }
  run_heap_used_bytes = begin + size;
  return run_heap + begin;
}

}  // namespace

char* map_shared(size_t size) { return map_shared_at(0, size, 0); }

void map_memory() {
  const size_t size = address_of(waitlab_lasting_end) - address_of(waitlab_shared_begin);
  char* variables = map_shared(size);
  std::memcpy(variables, waitlab_shared_begin, size);
  if (mremap(variables, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, waitlab_shared_begin) ==
      MAP_FAILED) {
    give_up("cannot share the runtime's variables");
  }
  map_shared_at(kArenaBegin, kArenaBytes, MAP_FIXED_NOREPLACE);
  run_heap = map_shared(kRunHeapBytes);
}

uintptr_t take_from_arena(size_t size) {
  if (size >= kArenaBytes || whole_pages(size) >= kArenaBytes - arena_used_bytes) return 0;
  const uintptr_t begin = kArenaBegin + arena_used_bytes;
  arena_used_bytes += whole_pages(size) + kPageBytes;
  return begin;
}

std::span<char> used_arena() { return {reinterpret_cast<char*>(kArenaBegin), arena_used_bytes}; }

std::span<char> shared_variables() {
  return {waitlab_shared_begin,
          address_of(waitlab_lasting_begin) - address_of(waitlab_shared_begin)};
}

void empty_run_heap() { run_heap_used_bytes = 0; }

}  // namespace waitlab::sim::live

void* operator new(size_t size) {
  return waitlab::sim::live::take_from_run_heap(size, __STDCPP_DEFAULT_NEW_ALIGNMENT__);
}
void* operator new(size_t size, std::align_val_t alignment) {
  return waitlab::sim::live::take_from_run_heap(size, static_cast<size_t>(alignment));
}
void operator delete(void* /*block*/) noexcept {}
void operator delete(void* /*block*/, size_t /*size*/) noexcept {}
void operator delete(void* /*block*/, std::align_val_t /*alignment*/) noexcept {}
void operator delete(void* /*block*/, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {}
