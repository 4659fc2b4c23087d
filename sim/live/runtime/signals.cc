#include "sim/live/runtime/signals.h"

#include <sys/time.h>

#include <bit>
#include <cstring>

#include "sim/live/runtime/attach.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"

namespace waitlab::sim::live {
namespace {

constexpr int kSignalsMax = 64;
constexpr uint64_t kHarmlessSignals =
    signal_bit(SIGCHLD) | signal_bit(SIGURG) | signal_bit(SIGWINCH) | signal_bit(SIGCONT);

std::array<struct sigaction, kSignalsMax + 1> actions;
int64_t alarm_interval_ns;

uint64_t blockable(const sigset_t& set) {
  uint64_t bits = 0;
  std::memcpy(&bits, &set, sizeof bits);
  for (const int signal : kRuntimeSignals) bits &= ~signal_bit(signal);
  return bits;
}

bool handle(int signal, uint64_t mask) {
  const struct sigaction action = actions[signal];
  if (action.sa_handler == SIG_IGN) return false;
  if (action.sa_handler == SIG_DFL) {
    if ((signal_bit(signal) & kHarmlessSignals) != 0) return false;
    report_fatal(FindingKind::kCrash, "{#%u} is killed by SIG%s", self->thread,
                 sigabbrev_np(signal));
  }
  const KeepErrno keep_errno;
  const uint64_t itself = (action.sa_flags & SA_NODEFER) != 0 ? 0 : signal_bit(signal);
  set_signal_mask(mask | blockable(action.sa_mask) | itself);
  siginfo_t details{};
  details.si_signo = signal;
  // On this architecture a handler with one parameter ignores the other two.
  action.sa_sigaction(signal, &details, nullptr);
  set_signal_mask(mask);
  return true;
}

int64_t in_ns(timeval time) { return time.tv_sec * 1'000'000'000 + time.tv_usec * 1000; }

}  // namespace

uint64_t signal_mask() {
  uint64_t mask = 0;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &mask, sizeof mask);
  return mask;
}

void set_signal_mask(uint64_t mask) {
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
}

void send_signal(Process& target, int signal) {
  target.pending_signals |= signal_bit(signal);
  // SIGURG sets a latch. It is always blocked, and read from a descriptor.
  if (signal != SIGURG || target.blockage.kind == Blockage::Kind::kPoll) wake(target);
}

bool deliver_signals() {
  if (self->alarm_ns <= now_ns()) {
    self->alarm_ns = alarm_interval_ns == 0 ? kNever : now_ns() + alarm_interval_ns;
    self->pending_signals |= signal_bit(SIGALRM);
  }
  bool has_handled = false;
  while ((self->pending_signals & ~signal_bit(SIGURG)) != 0) {
    const uint64_t mask = signal_mask();
    const uint64_t deliverable = self->pending_signals & ~mask;
    if (deliverable == 0) break;
    const int signal = std::countr_zero(deliverable) + 1;
    self->pending_signals &= ~signal_bit(signal);
    has_handled |= handle(signal, mask);
  }
  return has_handled;
}

WAITLAB_REPLACE(int, sigaction,
                (int signal, const struct sigaction* action, struct sigaction* old)) {
  if (signal < 1 || signal > kSignalsMax) return fail_with(EINVAL);
  const struct sigaction previous = actions[signal];
  if (action != nullptr) actions[signal] = *action;
  if (old != nullptr) *old = previous;
  return 0;
}

WAITLAB_REPLACE(sighandler_t, signal, (int signal, sighandler_t handler)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  return replaced_sigaction(signal, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

WAITLAB_REPLACE(int, sigprocmask, (int how, const sigset_t* set, sigset_t* old)) {
  enter_runtime();
  const uint64_t bits = set != nullptr ? blockable(*set) : 0;
  const int result =
      system_call(SYS_rt_sigprocmask, how, set != nullptr ? &bits : nullptr, old, sizeof bits);
  if (how != SIG_BLOCK) deliver_signals();
  return result;
}
WAITLAB_ALIAS(pthread_sigmask, sigprocmask);

WAITLAB_REPLACE(int, kill, (pid_t pid, int signal)) {
  enter_runtime();
  if (signal < 0 || signal > kSignalsMax) return fail_with(EINVAL);
  // Each process leads a group with no other member.
  Process* target = process_with_pid(pid < 0 ? -pid : pid);
  if (target == nullptr) return fail_with(ESRCH);
  if (signal == 0) return 0;
  send_signal(*target, signal);
  if (target == self) {
    deliver_signals();
  } else {
    step_in_server("kill");
  }
  return 0;
}

WAITLAB_REPLACE(int, raise, (int signal)) { return replaced_kill(getpid(), signal); }

WAITLAB_REPLACE(int, setitimer, (int which, const itimerval* timer, itimerval* old)) {
  enter_runtime();
  if (which != ITIMER_REAL || old != nullptr) {
    report_fatal(FindingKind::kUnsupported, "{#%u} uses a timer other than the server's alarm",
                 self->thread);
  }
  const int64_t delay_ns = in_ns(timer->it_value);
  self->alarm_ns = delay_ns == 0 ? kNever : now_ns() + delay_ns;
  alarm_interval_ns = in_ns(timer->it_interval);
  return 0;
}

}  // namespace waitlab::sim::live
