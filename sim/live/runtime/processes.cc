#include "sim/live/runtime/processes.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>

#include "sim/live/runtime/attach.h"
#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/clients.h"
#include "sim/live/runtime/crashes.h"
#include "sim/live/runtime/descriptors.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/hook_chains.h"
#include "sim/live/runtime/postgres.h"
#include "sim/live/runtime/segments.h"
#include "sim/live/runtime/signals.h"
#include "sim/live/runtime/snapshot.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/system_calls.h"
#include "sim/live/runtime/turns.h"

namespace waitlab::sim::live {

Process* self;

namespace {

// Linux has no pid above 2^22, so one of these that escapes harms nobody.
constexpr int32_t kFirstPid = 5'000'000;

WAITLAB_SHARED std::array<Process, kProcessesMax> process_table;
WAITLAB_SHARED int32_t next_pid = kFirstPid;
bool has_announced_kind;

Process& add_process(std::optional<ThreadId> client, int32_t parent_pid) {
  ThreadId thread = client.value_or(kPostmasterThread);
  while (!client && process_of(thread) != nullptr) ++thread;
  // A process of the snapshot is only parked when it exits, and will need its slot again.
  const auto unused = std::ranges::find_if(process_table, [](const Process& it) {
    return it.state == Process::State::kUnused ||
           (it.state == Process::State::kReaped && !it.is_in_snapshot);
  });
  if (unused == process_table.end() || thread >= kThreadsMax) {
    report_fatal(FindingKind::kUnsupported, "the server needs more than %u processes of its own",
                 kThreadsMax - kPostmasterThread);
  }
  *unused = {.state = Process::State::kLive,
             .thread = thread,
             .pid = next_pid++,
             .parent_pid = parent_pid};
  record_for(thread, {.kind = EntryKind::kStarted, .value = static_cast<uint64_t>(unused->pid)});
  return *unused;
}

// The janitor kills the postmaster, and that must be the end of them all.
void die_with(pid_t real_parent) {
  system_call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (system_call(SYS_getppid) != real_parent) system_call(SYS_exit_group, 1);
  // Lets a debugger that the driver starts attach, although it is no ancestor.
  if (channel->allows_debugger) system_call(SYS_prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

[[noreturn]] void exit_process(int status) {
  enter_runtime();
  announce_kind();
  record({.kind = EntryKind::kExited, .value = static_cast<uint64_t>(status)});
  // Any other status makes the postmaster restart the whole server.
  if (self == &postmaster() || (status != 0 && status != 1)) {
    report_fatal(FindingKind::kCrash, "{#%u} exits with status %d", self->thread, status);
  }
  self->state = Process::State::kExited;
  self->exit_status = status;
  if (self->thread < kSessionsMax) lose_backend(self->thread);
  if (Process* parent = process_with_pid(self->parent_pid)) send_signal(*parent, SIGCHLD);
  end_thread();
}

}  // namespace

uint32_t Process::slot() const { return static_cast<uint32_t>(this - process_table.data()); }

std::span<Process> processes() { return process_table; }
Process& postmaster() { return process_table[0]; }

Process* process_with_pid(int32_t pid) {
  const auto found = std::ranges::find_if(
      process_table, [&](const Process& it) { return it.is_live() && it.pid == pid; });
  return found == process_table.end() ? nullptr : &*found;
}

Process* process_of(ThreadId thread) {
  const auto found = std::ranges::find_if(
      process_table, [&](const Process& it) { return it.is_live() && it.thread == thread; });
  return found == process_table.end() ? nullptr : &*found;
}

void become_postmaster() {
  self = &add_process(std::nullopt, 1);
  die_with(system_call(SYS_getppid));
  take_seat(seat_of(*self));
}

void announce_kind() {
  if (has_announced_kind || self == &postmaster() || MyBackendType == 0) return;
  has_announced_kind = true;
  record({.kind = EntryKind::kNamed},
         MyBgworkerEntry != nullptr ? MyBgworkerEntry : GetBackendTypeDesc(MyBackendType));
}

WAITLAB_REPLACE(pid_t, fork, ()) {
  enter_runtime();
  close_hook_chains();
  filter_system_calls();
  Process& child = add_process(take_accepted_client(), self->pid);
  inherit_segments(child);
  channel->cores[child.slot()] = channel->cores[self->slot()];
  const Seat seat = seat_of(child);
  const pid_t real_parent = system_call(SYS_getpid);
  const pid_t real_pid = WAITLAB_REAL(fork)();
  if (real_pid < 0) give_up("cannot fork");
  if (real_pid > 0) {
    channel->real_pids[child.slot()] = real_pid;
    start_thread(child);
    return child.pid;
  }
  // The parent still has the baton, so nothing that is shared may be touched yet.
  self = &child;
  has_announced_kind = false;
  disown_snapshot();
  die_with(real_parent);
  start_watchdog();
  take_seat(seat);
  await_turn();
  enter_runtime();
  return 0;
}

WAITLAB_REPLACE(void, exit, (int status)) {
  std::fflush(nullptr);
  exit_process(status);
}

WAITLAB_REPLACE(void, _exit, (int status)) { exit_process(status); }

WAITLAB_REPLACE(pid_t, waitpid, (pid_t pid, int* status, int options)) {
  enter_runtime();
  if ((options & WNOHANG) == 0) {
    report_fatal(FindingKind::kUnsupported, "{#%u} waits for a child of its own", self->thread);
  }
  for (Process& child : process_table) {
    if (child.state != Process::State::kExited || child.parent_pid != self->pid) continue;
    if (pid > 0 && pid != child.pid) continue;
    child.state = Process::State::kReaped;
    if (status != nullptr) *status = W_EXITCODE(child.exit_status, 0);
    return child.pid;
  }
  return 0;
}

WAITLAB_REPLACE(pid_t, getpid, ()) {
  enter_runtime();
  return self->pid;
}

WAITLAB_REPLACE(pid_t, getppid, ()) {
  enter_runtime();
  return self->parent_pid;
}

WAITLAB_REPLACE(pid_t, setsid, ()) { return replaced_getpid(); }

// A child asks for a signal of its own choice when the postmaster dies. It must keep ours.
WAITLAB_REPLACE(int, prctl, (int option, long second, long third, long fourth, long fifth)) {
  return option == PR_SET_PDEATHSIG ? 0
                                    : system_call(SYS_prctl, option, second, third, fourth, fifth);
}

}  // namespace waitlab::sim::live
