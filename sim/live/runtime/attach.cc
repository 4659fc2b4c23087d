#include "sim/live/runtime/attach.h"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>

#include "sim/live/runtime/accesses.h"
#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/crashes.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/instrumentation.h"
#include "sim/live/runtime/snapshot.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"
#include "sim/live/runtime/undo_log.h"
#include "sim/live/runtime/wait_hooks.h"

namespace waitlab::sim::live {
namespace {

void map_channel() {
  const char* number = std::getenv(kChannelVariable);
  const int fd = number != nullptr ? static_cast<int>(std::strtol(number, nullptr, 10)) : -1;
  const long mapped = syscall(SYS_mmap, nullptr, sizeof(Channel), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_NORESERVE, fd, 0L);
  if (mapped == -1) give_up("is only for servers that waitlab starts");
  channel = reinterpret_cast<Channel*>(mapped);
  system_call(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
}

// Another library's constructor may call the runtime before this is run as one.
[[gnu::constructor]] void attach() {
  if (channel != nullptr) return;
  const KeepErrno keep_errno;
  map_channel();
  // One heap that only grows is easy to restore.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT32_MAX);
  map_memory();
  map_undo_log();
  map_server_snapshot();
  map_wait_trap();
  become_postmaster();
  channel->real_pids[self->slot()] = system_call(SYS_getpid);
  channel->starter = seat_of(*self);
  catch_real_signals();
  start_watchdog();
  // The driver has left its first request, and waits for the baton.
  begin_run();
}

}  // namespace

void enter_runtime() {
  attach();
  settle_accesses();
  aim_wait_pointer();
}

}  // namespace waitlab::sim::live

const void* waitlab_live_attachment() {
  return waitlab::sim::live::channel->request.attachment.items().data();
}

void waitlab_live_note(uint64_t value) {
  using namespace waitlab::sim::live;
  record({.kind = EntryKind::kNote, .value = value});
  notice_progress();
}
