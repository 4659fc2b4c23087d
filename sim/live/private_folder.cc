#include "sim/live/private_folder.h"

#include <pwd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "hooks/trace/input_error.h"

namespace waitlab::sim::live {
namespace {

std::optional<SystemUser> user_for_server() {
  if (geteuid() != 0) return std::nullopt;
  const passwd* entry = getpwnam("nobody");
  if (entry == nullptr) throw InputError("root needs the user 'nobody' to run a server as");
  return SystemUser{entry->pw_uid, entry->pw_gid};
}

[[noreturn]] void be_janitor(const std::filesystem::path& folder, int socket_fd) {
  // Signals for the terminal's or the caller's process group must not cut the cleaning short.
  setsid();
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  dup2(socket_fd, STDIN_FILENO);
  close_range(STDOUT_FILENO, ~0U, 0);
  char nothing = 0;
  while (read(STDIN_FILENO, &nothing, 1) > 0) continue;
  // If the caller was killed, its initdb may be writing here for a moment longer.
  std::error_code error;
  for (int attempt = 0; attempt < 100; ++attempt) {
    std::filesystem::remove_all(folder, error);
    if (!error) break;
    usleep(50'000);
  }
  _exit(0);
}

}  // namespace

PrivateFolder::PrivateFolder() : user_(user_for_server()), maker_(getpid()) {
  std::array<int, 2> fds{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()) != 0) {
    throw_system_error("cannot make a socket");
  }
  const char* temporary = std::getenv("TMPDIR");
  std::string name = std::filesystem::absolute(temporary && *temporary ? temporary : "/tmp") /
                     "waitlab-server-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_system_error("cannot make " + name);
  path_ = name;
  // Not fork_child(), whose children die with their parent.
  janitor_ = fork();
  if (janitor_ == 0) be_janitor(path_, fds[1]);
  close(fds[1]);
  socket_fd_ = fds[0];
  if (janitor_ < 0) {
    rmdir(name.c_str());
    throw_system_error("cannot start a process");
  }
  const bool is_ready =
      mkdir(users_folder().c_str(), 0700) == 0 &&
      (!user_ || (chown(users_folder().c_str(), user_->uid, user_->gid) == 0 &&
                  chown(name.c_str(), 0, user_->gid) == 0 && chmod(name.c_str(), 0750) == 0));
  if (!is_ready) throw_system_error("cannot let the server's user into " + name);
}

PrivateFolder::~PrivateFolder() {
  if (getpid() == maker_) {
    // Forked copies of this process may have the socket open too.
    shutdown(socket_fd_, SHUT_WR);
    await_child(janitor_);
  }
  close(socket_fd_);
}

}  // namespace waitlab::sim::live
