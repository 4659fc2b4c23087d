#include "sim/live/runtime/snapshot.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <bitset>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>

#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/descriptors.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/private_blocks.h"
#include "sim/live/runtime/signals.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/undo_log.h"
#include "sim/live/runtime/written_pages.h"

namespace waitlab::sim::live {
namespace {

// Descriptor N is kept open as N + kDescriptorsMax, and the runtime's own come after those.
constexpr int kFirstOwnDescriptor = 2 * kDescriptorsMax;
constexpr uintptr_t kUserSpaceEnd = 0x7FFF'FFFF'F000;
// A page that has not changed for this many resets stops being compared.
constexpr uint32_t kResetsRemembered = 64;

using Ranges = BoundedList<PageRange, 2048>;

// It lies in memory of its own, which is not restored.
struct ProcessSnapshot {
  jmp_buf resumption;
  uint64_t signal_mask;
  uintptr_t program_break;
  long mapped_page_count;
  std::bitset<kDescriptorsMax> open_descriptors;
  std::bitset<kDescriptorsMax> closed_descriptors;  // Since.
  int memory_summary_fd;
  int page_map_fd;
  std::array<int, kProcessesMax> page_map_fds;  // By slot, if this process resets the server.
  uint32_t reset_count;
  Ranges mapped;
  Ranges writable;
  char* copies;  // Of the writable ranges, one after another.
  alignas(16) std::array<char, 64 << 10> spare_stack;
};

ProcessSnapshot* snapshot;

char* server_copy;  // Of the arena, and after it of the shared variables.
WAITLAB_LASTING size_t saved_arena_bytes = 0;
WAITLAB_LASTING uint64_t watched_slots = 0;
WAITLAB_LASTING uint64_t slots_that_ran = 0;

char* as_bytes(uintptr_t address) { return reinterpret_cast<char*>(address); }

void* map_apart(size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  // This also keeps the kernel from merging it with a neighbour that is to be restored.
  if (memory == MAP_FAILED || madvise(memory, size, MADV_DONTFORK) != 0) {
    give_up("cannot map memory for a snapshot");
  }
  return memory;
}

int open_own(pid_t real_pid, const char* name) {
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "/proc/%d/%s", real_pid, name);
  const int low_fd = system_call(SYS_open, path.data(), O_RDONLY);
  const int fd = fcntl(low_fd, F_DUPFD, kFirstOwnDescriptor);
  system_call(SYS_close, low_fd);
  return fd;
}

// It must not allocate, which would change what it lists.
void list_mappings(Ranges& ranges, std::string_view permissions) {
  const int fd = system_call(SYS_open, "/proc/self/maps", O_RDONLY);
  if (fd < 0) give_up("cannot read /proc/self/maps");
  std::array<char, 8192> lines;
  off_t offset = 0;
  for (ssize_t size = 0; (size = pread(fd, lines.data(), lines.size(), offset)) > 0;) {
    std::string_view rest(lines.data(), size);
    for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;) {
      char* next = nullptr;
      const uintptr_t begin = std::strtoull(rest.data(), &next, 16);
      const PageRange range = {begin, std::strtoull(next + 1, &next, 16)};
      const bool is_wanted = permissions.empty() ? begin < kUserSpaceEnd
                                                 : std::string_view(next + 1, 4) == permissions &&
                                                       begin != address_of(snapshot);
      if (is_wanted && !ranges.append({&range, 1})) give_up("finds too many mappings");
      rest.remove_prefix(end + 1);
      offset += static_cast<off_t>(end + 1);
    }
  }
  system_call(SYS_close, fd);
}

long count_mapped_pages() {
  std::array<char, 128> text{};
  if (pread(snapshot->memory_summary_fd, text.data(), text.size() - 1, 0) <= 0) return -1;
  return std::strtol(text.data(), nullptr, 10);
}

// What a run would otherwise have the kernel map each time, and a reset unmap.
[[gnu::noinline]] void grow_stack_and_heap() {
  std::array<char, 256 << 10> stack;
  explicit_bzero(stack.data(), stack.size());
  void* volatile heap = std::malloc(1 << 20);
  std::free(heap);
}

void restore_pages(PageRange range, const char* copy) {
  for (uintptr_t page = range.begin; page < range.end; page += kPageBytes, copy += kPageBytes) {
    // Writing a page that has not changed would keep it counted as written.
    if (std::memcmp(as_bytes(page), copy, kPageBytes) != 0) {
      std::memcpy(as_bytes(page), copy, kPageBytes);
    }
  }
}

void restore_private_memory(ProcessSnapshot& saved) {
  const std::span<const PageRange> ranges = saved.writable.items();
  auto range = ranges.begin();
  const char* copy = saved.copies;
  const auto restore = [&](PageRange written) {
    for (; range != ranges.end() && range->begin < written.end; copy += (range++)->size()) {
      const uintptr_t begin = std::max(written.begin, range->begin);
      restore_pages({begin, std::min(written.end, range->end)}, copy + (begin - range->begin));
      if (range->end > written.end) break;
    }
  };
  for_each_written(saved.page_map_fd, {ranges.front().begin, ranges.back().end},
                   ++saved.reset_count % kResetsRemembered == 0, restore);
}

void restore_descriptors(ProcessSnapshot& saved) {
  for (int fd = 0; fd < kDescriptorsMax; ++fd) {
    if (saved.open_descriptors[fd]) {
      if (saved.closed_descriptors[fd]) dup2(fd + kDescriptorsMax, fd);
      continue;
    }
    const int first = fd;
    while (fd + 1 < kDescriptorsMax && !saved.open_descriptors[fd + 1]) ++fd;
    system_call(SYS_close_range, first, fd, 0);
  }
  saved.closed_descriptors.reset();
}

// Such as a library that the run has loaded.
void unmap_newer_mappings(const ProcessSnapshot& saved) {
  uintptr_t gap = saved.mapped.items().front().end;
  for (const PageRange& range : saved.mapped.items()) {
    if (gap < range.begin) system_call(SYS_munmap, gap, range.begin - gap);
    gap = range.end;
  }
}

[[noreturn]] void restore_on_spare_stack() {
  ProcessSnapshot& saved = *snapshot;
  restore_descriptors(saved);
  restore_private_memory(saved);
  syscall(SYS_brk, saved.program_break);
  if (count_mapped_pages() != saved.mapped_page_count) unmap_newer_mappings(saved);
  set_signal_mask(saved.signal_mask);
  _longjmp(saved.resumption, 1);
}

void save_descriptors(bool resets_server) {
  for (int fd = 0; fd < kDescriptorsMax; ++fd) {
    snapshot->open_descriptors[fd] = dup2(fd, fd + kDescriptorsMax) >= 0;
  }
  snapshot->memory_summary_fd = open_own(channel->real_pids[self->slot()], "statm");
  for (const Process& process : processes()) {
    if (!resets_server || !process.is_live()) continue;
    snapshot->page_map_fds[process.slot()] =
        open_own(channel->real_pids[process.slot()], "pagemap");
  }
}

[[gnu::noinline]] void save_private_memory() {
  list_mappings(snapshot->writable, "rw-p");
  size_t size = 0;
  for (const PageRange& range : snapshot->writable.items()) size += range.size();
  snapshot->copies = static_cast<char*>(map_apart(size));
  list_mappings(snapshot->mapped, "");
  snapshot->mapped_page_count = count_mapped_pages();

  const PageRange arena = {kArenaBegin, kArenaBegin + used_arena().size()};
  const bool is_watched = watch_pages(snapshot->writable.items(), kFirstOwnDescriptor);
  snapshot->page_map_fd = is_watched ? open_own(channel->real_pids[self->slot()], "pagemap") : -1;
  if (watch_pages({&arena, 1}, kFirstOwnDescriptor)) watched_slots |= uint64_t{1} << self->slot();

  char* copy = snapshot->copies;
  for (const PageRange& range : snapshot->writable.items()) {
    std::memcpy(copy, as_bytes(range.begin), range.size());
    copy += range.size();
  }
}

char* copy_of_shared_variables() { return server_copy + kArenaBytes; }

void restore_arena() {
  const PageRange arena = {kArenaBegin, kArenaBegin + saved_arena_bytes};
  const auto restore = [](PageRange written) {
    restore_pages(written, server_copy + (written.begin - kArenaBegin));
  };
  if (used_arena().size() > saved_arena_bytes) {
    madvise(as_bytes(arena.end), used_arena().size() - saved_arena_bytes, MADV_REMOVE);
  }
  // Nothing watches a process that the run has forked.
  if ((slots_that_ran & ~watched_slots) != 0) return restore(arena);
  for (uint32_t slot = 0; slot < kProcessesMax; ++slot) {
    if ((slots_that_ran >> slot & 1) == 0) continue;
    for_each_written(snapshot->page_map_fds[slot], arena,
                     snapshot->reset_count % kResetsRemembered == 0, restore);
  }
}

}  // namespace

bool save_process(bool resets_server) {
  age_private_blocks();
  grow_stack_and_heap();
  snapshot = static_cast<ProcessSnapshot*>(map_apart(sizeof(ProcessSnapshot)));
  snapshot->signal_mask = signal_mask();
  snapshot->program_break = syscall(SYS_brk, 0L);
  save_descriptors(resets_server);
  if (_setjmp(snapshot->resumption) != 0) return true;
  save_private_memory();
  return false;
}

void restore_process() {
  __asm__ volatile("mov %0, %%rsp\n call *%1"
                   :
                   : "r"(snapshot->spare_stack.end()), "r"(restore_on_spare_stack)
                   : "memory");
  __builtin_unreachable();
}

bool has_snapshot() { return snapshot != nullptr; }
void disown_snapshot() { snapshot = nullptr; }

void save_server() {
  saved_arena_bytes = used_arena().size();
  std::ranges::copy(used_arena(), server_copy);
  std::ranges::copy(shared_variables(), copy_of_shared_variables());
  slots_that_ran = 0;
  start_undo_log();
}

void restore_server() {
  restore_arena();
  slots_that_ran = 0;
  std::memcpy(shared_variables().data(), copy_of_shared_variables(), shared_variables().size());
  undo_file_changes();
}

void map_server_snapshot() { server_copy = map_shared(kArenaBytes + shared_variables().size()); }
void note_running() { slots_that_ran |= uint64_t{1} << self->slot(); }

void note_closed_descriptor(int fd) {
  if (has_snapshot() && fd >= 0 && fd < kDescriptorsMax) snapshot->closed_descriptors[fd] = true;
}

}  // namespace waitlab::sim::live
