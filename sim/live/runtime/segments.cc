#include "sim/live/runtime/segments.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include <algorithm>

#include "sim/live/runtime/attach.h"
#include "sim/live/runtime/descriptors.h"
#include "sim/live/runtime/faults.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/shared_blocks.h"
#include "sim/live/runtime/snapshot.h"
#include "sim/live/runtime/system.h"

namespace waitlab::sim::live {
namespace {

constexpr size_t kSegmentsMax = 256;

struct Segment {
  std::array<char, 32> name{};  // Empty once it is unlinked, and for the main region.
  uintptr_t begin = 0;
  size_t size = 0;
  uint64_t mapped_by = 0;  // A bit for each process's slot.
};
static_assert(kProcessesMax <= 64);

WAITLAB_SHARED std::array<Segment, kSegmentsMax> segment_table;
WAITLAB_SHARED size_t segment_count = 0;
size_t last_accessed_segment;

std::span<Segment> segments() { return {segment_table.data(), segment_count}; }
uint64_t bit_of(const Process& process) { return uint64_t{1} << process.slot(); }

Segment* segment_named(std::string_view name) {
  const auto found =
      std::ranges::find_if(segments(), [&](const Segment& it) { return name == it.name.data(); });
  return found == segments().end() ? nullptr : &*found;
}

Segment& add_segment(std::string_view name) {
  if (segment_count == kSegmentsMax || name.size() >= sizeof(Segment::name)) {
    report_fatal(FindingKind::kUnsupported,
                 "a run may make %zu segments of shared memory, each with a short name",
                 kSegmentsMax);
  }
  Segment& segment = segment_table[segment_count++] = {};
  name.copy(segment.name.data(), name.size());
  return segment;
}

bool place(Segment& segment, size_t size) {
  segment.begin = take_from_arena(size);
  segment.size = segment.begin == 0 ? 0 : size;
  return segment.begin != 0;
}

void* map_segment(Segment& segment) {
  segment.mapped_by |= bit_of(*self);
  return reinterpret_cast<void*>(segment.begin);
}

void* map_anonymous(size_t size) {
  Segment& segment = add_segment("");
  if (place(segment, size)) return map_segment(segment);
  errno = ENOMEM;
  return MAP_FAILED;
}

}  // namespace

int resize_segment(uint64_t segment, size_t size) {
  if (segment_table[segment].size >= size) return 0;
  if (segment_table[segment].begin != 0) return EINVAL;
  return !is_shared_memory_exhausted() && place(segment_table[segment], size) ? 0 : ENOSPC;
}

void inherit_segments(const Process& child) {
  for (Segment& segment : segments()) {
    segment.mapped_by &= ~bit_of(child);
    if ((segment.mapped_by & bit_of(*self)) != 0) segment.mapped_by |= bit_of(child);
  }
}

void check_segment_access(uintptr_t address, size_t size, bool is_write, CodeOffset code) {
  const auto holds = [&](const Segment& it) {
    return address >= it.begin && address + size <= it.begin + it.size;
  };
  const char* verb = is_write ? "writes" : "reads";
  if (!holds(segment_table[last_accessed_segment])) {
    const auto found = std::ranges::find_if(segments(), holds);
    if (found == segments().end()) {
      report_fatal(FindingKind::kOutOfBounds,
                   "{#%u} %s %zu bytes beyond the end of a segment of shared memory, at {@%x}",
                   self->thread, verb, size, code);
    }
    last_accessed_segment = found - segments().begin();
  }
  if ((segment_table[last_accessed_segment].mapped_by & bit_of(*self)) == 0) {
    report_fatal(FindingKind::kUseAfterFree,
                 "{#%u} %s a segment of shared memory that it does not have mapped, at {@%x}",
                 self->thread, verb, code);
  }
}

WAITLAB_REPLACE(int, shm_open, (const char* name, int flags, mode_t /*mode*/)) {
  enter_runtime();
  Segment* segment = segment_named(name);
  if (segment != nullptr && (flags & O_EXCL) != 0) return fail_with(EEXIST);
  if (segment == nullptr && (flags & O_CREAT) == 0) return fail_with(ENOENT);
  if (segment == nullptr) segment = &add_segment(name);
  // This empty file is only there to answer fstat with the segment's size.
  const int fd = memfd_create("segment", 0);
  system_call(SYS_ftruncate, fd, segment->size);
  return adopt_descriptor(
      fd, {Descriptor::Kind::kSegment, static_cast<uint64_t>(segment - segment_table.data())});
}

WAITLAB_REPLACE(int, shm_unlink, (const char* name)) {
  enter_runtime();
  Segment* segment = segment_named(name);
  if (segment == nullptr) return fail_with(ENOENT);
  segment->name = {};
  forget_shared_blocks(segment->begin, segment->size);
  return 0;
}

WAITLAB_REPLACE(void*, mmap,
                (void* hint, size_t size, int protection, int flags, int fd, off_t offset)) {
  if ((flags & MAP_SHARED) != 0) {
    enter_runtime();
    if ((flags & MAP_ANONYMOUS) != 0) return map_anonymous(size);
    if (descriptor(fd).kind == Descriptor::Kind::kSegment) {
      return map_segment(segment_table[descriptor(fd).which]);
    }
    if ((protection & PROT_WRITE) != 0) {
      report_fatal(FindingKind::kUnsupported, "{#%u} maps a file for writing", self->thread);
    }
  }
  return reinterpret_cast<void*>(syscall(SYS_mmap, hint, size, protection, flags, fd, offset));
}
WAITLAB_ALIAS(mmap64, mmap);

WAITLAB_REPLACE(int, munmap, (void* begin, size_t size)) {
  if (!is_in_arena(address_of(begin))) {
    // The snapshot may need these pages. If not, the reset unmaps them.
    return has_snapshot() ? 0 : system_call(SYS_munmap, begin, size);
  }
  enter_runtime();
  for (Segment& segment : segments()) {
    if (segment.begin == address_of(begin)) segment.mapped_by &= ~bit_of(*self);
  }
  return 0;
}

// The server makes one small System V segment, to keep a second postmaster out of its folder. A
// real one would outlive a server that is killed.
WAITLAB_REPLACE(int, shmget, (key_t /*key*/, size_t size, int /*flags*/)) {
  enter_runtime();
  Segment& segment = add_segment("");
  return place(segment, size) ? static_cast<int>(&segment - segment_table.data())
                              : fail_with(ENOMEM);
}

WAITLAB_REPLACE(void*, shmat, (int segment, const void* /*hint*/, int /*flags*/)) {
  return map_segment(segment_table.at(segment));
}

WAITLAB_REPLACE(int, shmdt, (const void* /*begin*/)) { return 0; }
WAITLAB_REPLACE(int, shmctl, (int /*segment*/, int command, shmid_ds* /*details*/)) {
  return command == IPC_RMID ? 0 : fail_with(EINVAL);
}

}  // namespace waitlab::sim::live
