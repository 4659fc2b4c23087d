#include "sim/conform/child.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "hooks/trace/input_error.h"

namespace waitlab::sim {
namespace {

[[noreturn]] void become(const ChildOptions& options, int output_fd) {
  std::vector<char*> arguments;
  arguments.reserve(options.arguments.size() + 1);
  for (const std::string& it : options.arguments)
    arguments.push_back(const_cast<char*>(it.c_str()));
  arguments.push_back(nullptr);
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::strncmp(*variable, "PG", 2) != 0) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(output_fd, STDOUT_FILENO);
  dup2(output_fd, STDERR_FILENO);
  const bool is_user =
      !options.user || (setgroups(0, nullptr) == 0 && setgid(options.user->gid) == 0 &&
                        setuid(options.user->uid) == 0);
  if (is_user && (options.folder.empty() || chdir(options.folder.c_str()) == 0)) {
    execvpe(arguments[0], arguments.data(), variables.data());
  }
  std::fputs(std::strerror(errno), stderr);
  _exit(127);
}

}  // namespace

void throw_system_error(const std::string& what) {
  throw InputError(what + ": " + std::strerror(errno));
}

pid_t start_child(const ChildOptions& options, int output_fd) {
  const pid_t pid = fork();
  if (pid < 0) throw_system_error("cannot start " + options.arguments[0]);
  if (pid == 0) become(options, output_fd);
  return pid;
}

std::string run_child(const ChildOptions& options) {
  std::array<int, 2> pipe_fds{};
  if (pipe2(pipe_fds.data(), O_CLOEXEC) != 0) throw_system_error("cannot make a pipe");
  const pid_t pid = start_child(options, pipe_fds[1]);
  close(pipe_fds[1]);
  std::string output;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(pipe_fds[0], buffer.data(), buffer.size())) > 0;) {
    output.append(buffer.data(), size);
  }
  close(pipe_fds[0]);
  int status = 0;
  waitpid(pid, &status, 0);
  if (output.ends_with('\n')) output.pop_back();
  if (status != 0) throw InputError(options.arguments[0] + " failed: " + output);
  return output;
}

}  // namespace waitlab::sim
