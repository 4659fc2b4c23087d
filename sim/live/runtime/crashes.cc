#include "sim/live/runtime/crashes.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "sim/live/runtime/accesses.h"
#include "sim/live/runtime/attach.h"
#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/clocks.h"
#include "sim/live/runtime/extension.h"
#include "sim/live/runtime/files.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/signals.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/system_calls.h"
#include "sim/live/runtime/turns.h"
#include "sim/live/runtime/wait_hooks.h"

namespace waitlab::sim::live {
namespace {

constexpr uint32_t kSilentSecondsMax = 10;

uintptr_t lowest_safe_frame;
uint64_t turn_at_last_tick;
uint32_t silent_seconds;

// The counter is made to fault, so that it too can show the scheduler's time.
bool emulate_counter_read(mcontext_t& registers) {
  const std::string_view code(reinterpret_cast<const char*>(registers.gregs[REG_RIP]), 3);
  const size_t size = code.starts_with("\x0F\x31") ? 2 : code == "\x0F\x01\xF9" ? 3 : 0;
  if (size == 0) return false;
  const uint64_t ticks = read_time_stamp_counter();
  registers.gregs[REG_RAX] = static_cast<uint32_t>(ticks);
  registers.gregs[REG_RDX] = static_cast<greg_t>(ticks >> 32);
  if (size == 3) registers.gregs[REG_RCX] = 0;
  registers.gregs[REG_RIP] += static_cast<greg_t>(size);
  return true;
}

void watch_for_silence() {
  const bool is_running = channel->running_slot.load(std::memory_order_relaxed) == self->slot();
  if (!is_running) return;
  silent_seconds =
      std::exchange(turn_at_last_tick, turn_count()) == turn_count() ? silent_seconds + 1 : 0;
  if (silent_seconds < kSilentSecondsMax) return;
  report_fatal(FindingKind::kHang, "{#%u} has computed for %u s without waiting for anything",
               self->thread, kSilentSecondsMax);
}

void handle_real_signal(int signal, siginfo_t* details, void* context) {
  const KeepErrno keep_errno;
  mcontext_t& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
  if (signal == SIGVTALRM) return watch_for_silence();
  if (signal == SIGSYS) return refuse_system_call(details->si_syscall, registers);
  if (signal == SIGSEGV && details->si_code == SI_KERNEL && emulate_counter_read(registers)) return;
  if (signal == SIGSEGV && handle_wait_store(address_of(details->si_addr), registers)) return;
  // The first page is never mapped. Any other address would differ from server to server.
  const bool is_null = signal == SIGSEGV && details->si_code != SI_KERNEL &&
                       address_of(details->si_addr) < kPageBytes;
  const CodeOffset code = code_offset(reinterpret_cast<void*>(registers.gregs[REG_RIP] + 1));
  report_fatal(FindingKind::kCrash,
               code != 0 ? "{#%u} crashes with SIG%s%s at {@%x}" : "{#%u} crashes with SIG%s%s",
               self->thread, sigabbrev_np(signal), is_null ? " on a null pointer" : "", code);
}

}  // namespace

void catch_real_signals() {
  struct sigaction action = {};
  action.sa_sigaction = handle_real_signal;
  // A wait hook runs inside the handler, and may itself fault or jump out.
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART;
  for (const int signal : kRuntimeSignals) WAITLAB_REAL(sigaction)(signal, &action, nullptr);
  // So the kernel reaps the children.
  action = {};
  action.sa_handler = SIG_IGN;
  WAITLAB_REAL(sigaction)(SIGCHLD, &action, nullptr);
  if (system_call(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV) != 0) {
    give_up("cannot take over the time-stamp counter");
  }

  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  const uintptr_t usable = std::min<rlim_t>(stack.rlim_cur, 8 << 20) / 8 * 7;
  lowest_safe_frame = address_of(__builtin_frame_address(0)) - usable;
}

void start_watchdog() {
  const itimerval each_second = {.it_interval = {1, 0}, .it_value = {1, 0}};
  system_call(SYS_setitimer, ITIMER_VIRTUAL, &each_second, nullptr);
}

void check_stack_depth() {
  if (address_of(__builtin_frame_address(0)) >= lowest_safe_frame) return;
  report_fatal(FindingKind::kCrash, "{#%u} overflows its stack", self->thread);
}

// The server calls it after a PANIC.
WAITLAB_REPLACE(void, abort, ()) {
  enter_runtime();
  std::string_view message = last_log_message();
  message = message.substr(0, message.find('\n'));
  if (!message.starts_with("PANIC"))
    report_fatal(FindingKind::kCrash, "{#%u} aborts", self->thread);
  report_fatal(FindingKind::kCrash, "{#%u} aborts after %.*s", self->thread,
               static_cast<int>(message.size()), message.data());
}

}  // namespace waitlab::sim::live
