#include "sim/support/child.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "hooks/trace/input_error.h"

namespace waitlab::sim {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  return pointers;
}

// `streams` become its standard input, output and error.
[[noreturn]] void become(const ChildOptions& options, std::array<int, 3> streams) {
  std::vector<char*> arguments = pointers_to(options.arguments);
  arguments.push_back(nullptr);
  std::vector<char*> variables = pointers_to(options.variables);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (options.keeps_pg_variables || std::strncmp(*variable, "PG", 2) != 0) {
      variables.push_back(*variable);
    }
  }
  variables.push_back(nullptr);

  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (int stream = 0; stream < 3; ++stream) dup2(streams[stream], stream);
  const bool is_user =
      !options.user || (setgroups(0, nullptr) == 0 && setgid(options.user->gid) == 0 &&
                        setuid(options.user->uid) == 0);
  if (is_user && (options.folder.empty() || chdir(options.folder.c_str()) == 0)) {
    execvpe(arguments[0], arguments.data(), variables.data());
  }
  std::fputs(std::strerror(errno), stderr);
  _exit(127);
}

// A file in memory, and not a pipe, so that neither side can block the other.
int file_holding(const std::string& text) {
  const int file = memfd_create("waitlab", MFD_CLOEXEC);
  if (file < 0 || pwrite(file, text.data(), text.size(), 0) != std::ssize(text)) {
    throw_system_error("cannot make a file in memory");
  }
  return file;
}

std::string text_of(int file) {
  std::string text(lseek(file, 0, SEEK_END), '\0');
  if (pread(file, text.data(), text.size(), 0) != std::ssize(text)) {
    throw_system_error("cannot read a program's output");
  }
  return text;
}

// It leaves the child to be reaped.
bool ends_within_a_second(pid_t child) {
  for (int waited_ms = 0; waited_ms < 1000;) {
    siginfo_t end = {};
    if (waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid != 0)
      return true;
    const int nap_ms = 1 + waited_ms / 32;
    poll(nullptr, 0, nap_ms);
    waited_ms += nap_ms;
  }
  return false;
}

}  // namespace

void throw_system_error(const std::string& what) {
  throw InputError(what + ": " + std::strerror(errno));
}

pid_t fork_child(bool dies_with_parent) {
  // Otherwise a child that calls exit() would write the parent's buffers a second time.
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw_system_error("cannot start a process");
  if (child != 0) return child;
  if (dies_with_parent) prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  const rlimit no_core_files = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  return 0;
}

int await_child(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

pid_t start_child(const ChildOptions& options, int output_fd) {
  const pid_t child = fork_child();
  if (child != 0) return child;
  if (options.has_own_group) setpgid(0, 0);
  std::signal(SIGTERM, SIG_DFL);
  become(options, {open("/dev/null", O_RDONLY), output_fd, output_fd});
}

std::string run_child(const ChildOptions& options) {
  const int file = file_holding("");
  const absl::Cleanup closer = [&] { close(file); };
  const int status = await_child(start_child(options, file));
  std::string output = text_of(file);
  if (output.ends_with('\n')) output.pop_back();
  if (status != 0) throw InputError(options.arguments[0] + " failed: " + output);
  return output;
}

void run_on_terminal(const ChildOptions& options) {
  const pid_t child = fork_child();
  if (child == 0) become(options, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  // Ctrl-C is for the child.
  const auto handler = std::signal(SIGINT, SIG_IGN);
  const int status = await_child(child);
  std::signal(SIGINT, handler);
  if (WIFEXITED(status) && WEXITSTATUS(status) == 127) {
    throw InputError("cannot run " + options.arguments[0]);
  }
}

std::string run_filter(const ChildOptions& options, const std::string& input,
                       const std::string& name, const FilterLimits& limits) {
  const std::array streams = {file_holding(input), file_holding(""), STDERR_FILENO};
  const absl::Cleanup closer = [&] { close(streams[0]), close(streams[1]); };
  const pid_t child = fork_child();
  if (child == 0) {
    setpgid(0, 0);
    std::signal(SIGTERM, SIG_DFL);
    std::signal(SIGTTOU, SIG_IGN);  // It may write to the terminal, from a group of its own.
    become(options, streams);
  }
  setpgid(child, child);
  // Until it is reaped, its id cannot become another group's.
  const auto end_group = [&] { return kill(-child, SIGKILL), await_child(child); };
  absl::Cleanup ender = [&] { end_group(); };
  for (int seconds = 1;; ++seconds) {
    const bool has_ended = ends_within_a_second(child);
    struct stat output = {};
    if (fstat(streams[1], &output) == 0 && output.st_size > off_t{limits.output_mib} << 20) {
      throw InputError(absl::StrCat(name, " wrote over the limit of ", limits.output_mib, " MiB"));
    }
    if (has_ended) break;
    if (seconds == limits.seconds) {
      throw InputError(absl::StrCat(name, " ran for over the limit of ", seconds, " s"));
    }
    if (limits.while_waiting) limits.while_waiting();
  }
  std::move(ender).Cancel();
  const int status = end_group();
  if (status == 0) return text_of(streams[1]);
  throw FilterFailed(WIFEXITED(status)
                         ? absl::StrCat(name, " exited with status ", WEXITSTATUS(status))
                         : absl::StrCat(name, " was killed by signal ", WTERMSIG(status)));
}

}  // namespace waitlab::sim
