#include "sim/live/runtime/written_pages.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>

#include "sim/live/runtime/system.h"

namespace waitlab::sim::live {
namespace {

// The kernel's interface, which is newer than the headers of the systems that we build on.
constexpr uint64_t kProtectsSharedMemory = 1 << 12;
constexpr uint64_t kProtectsUnpopulated = 1 << 13;
constexpr uint64_t kResolvesByItself = 1 << 15;
constexpr uint64_t kPageIsWatched = 1 << 0;
constexpr uint64_t kPageIsWritten = 1 << 1;
constexpr uint64_t kScanProtects = 1 << 0;

struct ScannedRange {
  uint64_t begin;
  uint64_t end;
  uint64_t categories;
};

struct Scan {
  uint64_t size = sizeof(Scan);
  uint64_t flags;
  uint64_t begin;
  uint64_t end;
  uint64_t reached;
  uint64_t ranges;
  uint64_t range_capacity;
  uint64_t page_count_max;
  uint64_t inverted_categories;
  uint64_t required_categories;
  uint64_t any_of_categories;
  uint64_t returned_categories;
};
constexpr unsigned long kScanPageMap = _IOWR('f', 16, Scan);

}  // namespace

bool watch_pages(std::span<const PageRange> ranges, int first_fd) {
  const int low_fd = system_call(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
  const int fd = fcntl(low_fd, F_DUPFD, first_fd);
  system_call(SYS_close, low_fd);
  uffdio_api features = {
      .api = UFFD_API,
      .features = kProtectsSharedMemory | kProtectsUnpopulated | kResolvesByItself};
  return ioctl(fd, UFFDIO_API, &features) == 0 && std::ranges::all_of(ranges, [&](PageRange it) {
           uffdio_register watch = {{it.begin, it.size()}, UFFDIO_REGISTER_MODE_WP};
           uffdio_writeprotect protect = {watch.range, UFFDIO_WRITEPROTECT_MODE_WP};
           return ioctl(fd, UFFDIO_REGISTER, &watch) == 0 &&
                  ioctl(fd, UFFDIO_WRITEPROTECT, &protect) == 0;
         });
}

void for_each_written(int page_map, PageRange within, bool forgets,
                      absl::FunctionRef<void(PageRange)> visit) {
  std::array<ScannedRange, 256> found;
  while (within.begin < within.end) {
    Scan scan = {.flags = forgets ? kScanProtects : 0,
                 .begin = within.begin,
                 .end = within.end,
                 .ranges = address_of(found.data()),
                 .range_capacity = found.size(),
                 .required_categories = kPageIsWatched | kPageIsWritten,
                 .returned_categories = kPageIsWritten};
    const int count = ioctl(page_map, kScanPageMap, &scan);
    if (count < 0) return visit(within);
    for (const ScannedRange& range : std::span(found).first(count)) visit({range.begin, range.end});
    within.begin = scan.reached;
  }
}

}  // namespace waitlab::sim::live
