// Asks the kernel which pages a process has written, so that a reset need not compare them all.
// It takes Linux 6.7 and the use of userfaultfd. Without them every page counts as written.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <span>

namespace waitlab::sim::live {

struct PageRange {
  [[nodiscard]] size_t size() const { return end - begin; }

  uintptr_t begin;
  uintptr_t end;
};

// Has the kernel note this process's writes to these. Returns false if it will not. The descriptor
// that this needs is no lower than `first_fd`.
bool watch_pages(std::span<const PageRange> ranges, int first_fd);

// `page_map` is that process's /proc/PID/pagemap, or -1 if its pages are not watched. A page goes
// on counting as written until a call `forgets`, since noting a write costs more than comparing.
void for_each_written(int page_map, PageRange within, bool forgets,
                      absl::FunctionRef<void(PageRange)> visit);

}  // namespace waitlab::sim::live
