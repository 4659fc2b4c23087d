#include "sim/campaign/isolation.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

namespace waitlab::sim {
namespace {

// Not 0, which a subject might pass to exit().
constexpr int kFinishedStatus = 86;

std::optional<Violation> violation_from_status(int status) {
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF) {
    return Violation{Invariant::kEveryoneFinishes,
                     std::string(kHangDetail) + ": it was still going after 5 s of CPU time"};
  }
  if (WIFSIGNALED(status)) {
    return Violation{Invariant::kNoCrash,
                     std::string("the run crashed: ") + strsignal(WTERMSIG(status))};
  }
  if (WEXITSTATUS(status) == kFinishedStatus) return std::nullopt;
  return Violation{Invariant::kNoCrash,
                   "the run ended the process with status " + std::to_string(WEXITSTATUS(status))};
}

}  // namespace

pid_t fork_child() {
  // Otherwise a child that calls exit() would write the parent's buffers a second time.
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_DFL);
  const rlimit no_core_files = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  return 0;
}

void restart_hang_timer(int hang_ms) {
  const itimerval timer = {
      .it_value = {.tv_sec = hang_ms / 1000, .tv_usec = hang_ms % 1000 * 1000L}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

std::optional<Violation> run_isolated(const std::function<void()>& work) {
  const pid_t child = fork_child();
  if (child == 0) {
    restart_hang_timer(kHangMs);
    try {
      work();
    } catch (const std::exception&) {
      // The caller meets the same exception when it does the work itself.
    }
    _exit(kFinishedStatus);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return violation_from_status(status);
}

}  // namespace waitlab::sim
