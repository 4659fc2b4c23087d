#include "sim/live/runtime/system_calls.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstddef>
#include <utility>

#include "sim/live/runtime/attach.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/processes.h"
#include "sim/live/runtime/randomness.h"
#include "sim/live/runtime/system.h"

namespace waitlab::sim::live {
namespace {

// Those that change files or signal masks are here because the runtime makes them itself.
constexpr std::array kAllowedCalls = {
    // The baton, the runtime's signals, and the snapshot.
    SYS_futex, SYS_rt_sigreturn, SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_ioctl, SYS_close_range,
    SYS_userfaultfd, SYS_setitimer, SYS_restart_syscall, SYS_prctl, SYS_exit_group,
    SYS_set_robust_list, SYS_getpid, SYS_getppid, SYS_gettid, SYS_sched_setaffinity,
    // Memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mprotect, SYS_mremap, SYS_madvise, SYS_memfd_create,
    // Files.
    SYS_read, SYS_pread64, SYS_readv, SYS_preadv, SYS_write, SYS_pwrite64, SYS_writev, SYS_pwritev,
    SYS_lseek, SYS_open, SYS_openat, SYS_close, SYS_stat, SYS_fstat, SYS_lstat, SYS_newfstatat,
    SYS_statx, SYS_access, SYS_faccessat, SYS_faccessat2, SYS_getdents64, SYS_readlink, SYS_getcwd,
    SYS_chdir, SYS_fcntl, SYS_dup, SYS_dup2, SYS_dup3, SYS_pipe, SYS_pipe2, SYS_fadvise64,
    SYS_fallocate, SYS_truncate, SYS_ftruncate, SYS_unlink, SYS_rename, SYS_mkdir, SYS_rmdir,
    SYS_link, SYS_linkat, SYS_symlink, SYS_chmod, SYS_fchmod, SYS_chown, SYS_umask, SYS_utime,
    SYS_utimensat,
    // A socket, as far as one that never connects.
    SYS_socket, SYS_bind, SYS_getsockname, SYS_getsockopt, SYS_setsockopt,
    // What does not change.
    SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getgroups, SYS_prlimit64, SYS_getrlimit,
    SYS_uname, SYS_sysinfo, SYS_sched_getaffinity};

bool is_filtering;

[[noreturn]] void refuse(const char* deed) {
  enter_runtime();
  report_fatal(FindingKind::kUnsupported, "{#%u} %s", self->thread, deed);
}

}  // namespace

void filter_system_calls() {
  if (std::exchange(is_filtering, true)) return;
  std::array<sock_filter, kAllowedCalls.size() + 8> program{};
  size_t size = 0;
  const auto add = [&](int code, uint32_t operand, size_t if_true = 0, size_t if_false = 0) {
    program[size++] = {static_cast<uint16_t>(code), static_cast<uint8_t>(if_true),
                       static_cast<uint8_t>(if_false), operand};
  };
  const auto to_allow = [&] { return program.size() - 2 - size; };
  const auto to_trap = [&] { return program.size() - 3 - size; };
  add(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch));
  add(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, to_trap());
  add(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr));
  for (const int number : kAllowedCalls) add(BPF_JMP | BPF_JEQ | BPF_K, number, to_allow());
  // A fork, but not a thread.
  add(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, to_trap());
  add(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args));
  add(BPF_JMP | BPF_JSET | BPF_K, CLONE_VM, to_trap(), to_allow());
  add(BPF_RET | BPF_K, SECCOMP_RET_TRAP);
  add(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_fprog filter = {static_cast<uint16_t>(size), program.data()};
  if (system_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
      system_call(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
    give_up("cannot filter system calls");
  }
}

// The C library makes some calls for itself, without passing through the runtime's functions.
void refuse_system_call(int number, mcontext_t& registers) {
  greg_t* const state = registers.gregs;
  if (number == SYS_getrandom) {
    fill_randomly(reinterpret_cast<void*>(state[REG_RDI]), state[REG_RSI]);
    state[REG_RAX] = state[REG_RSI];
  } else if (number == SYS_connect) {
    // It asks a caching daemon about users before it reads their file.
    state[REG_RAX] = -ENOENT;
  } else if (number == SYS_tgkill && state[REG_RDX] == SIGABRT) {
    report_fatal(FindingKind::kCrash,
                 "the C library aborts {#%u}, as it does when memory is corrupt", self->thread);
  } else {
    report_fatal(FindingKind::kUnsupported, "{#%u} makes system call number %d", self->thread,
                 number);
  }
}

// These block every signal first, so the filter's would kill the process.
WAITLAB_REPLACE(int, pthread_create, ()) { refuse("starts a thread"); }
WAITLAB_REPLACE(int, system, ()) { refuse("runs another program"); }
WAITLAB_ALIAS(popen, system);
WAITLAB_ALIAS(posix_spawn, system);
WAITLAB_ALIAS(posix_spawnp, system);

}  // namespace waitlab::sim::live
