#include "sim/conform/throwaway_server.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <iterator>
#include <thread>

#include "hooks/trace/input_error.h"

namespace waitlab::sim {
namespace {

// Background work would add waits of its own, and flush WAL that a commit is meant to.
constexpr const char* kServerSettings = R"(
listen_addresses = ''
shared_preload_libraries = 'waitlab_stager, pg_waitlab'
max_connections = 24
superuser_reserved_connections = 0
max_wal_senders = 0
max_logical_replication_workers = 0
dynamic_shared_memory_type = mmap
wal_level = minimal
wal_writer_delay = 10s
wal_buffers = 16MB
autovacuum = off
checkpoint_timeout = 1d
compute_query_id = off
jit = off
parallel_leader_participation = off
plan_cache_mode = force_generic_plan
)";

// PostgreSQL refuses to run as root.
std::optional<SystemUser> user_for_server() {
  if (geteuid() != 0) return std::nullopt;
  const passwd* entry = getpwnam("nobody");
  if (entry == nullptr) throw InputError("root needs the user 'nobody' to run a server as");
  return SystemUser{entry->pw_uid, entry->pw_gid};
}

std::string file_text(const std::filesystem::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

[[noreturn]] void be_janitor(const ChildOptions& server, int socket_fd) {
  // Signals for the terminal's or the caller's process group must not cut the cleaning short.
  setsid();
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  char order = 0;
  const int log_fd = open((server.folder + "/log").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (read(socket_fd, &order, 1) == 1) {
    const pid_t pid = start_child(server, log_fd);
    pollfd caller = {.fd = socket_fd, .events = POLLIN};
    bool has_exited = false;
    while (!has_exited && poll(&caller, 1, 100) == 0) has_exited = waitpid(pid, nullptr, WNOHANG);
    if (has_exited) {
      send(socket_fd, &order, 1, MSG_NOSIGNAL);
      poll(&caller, 1, -1);
    } else {
      kill(pid, SIGQUIT);
      waitpid(pid, nullptr, 0);
    }
  }
  // If the caller was killed, its initdb may be writing here for a moment longer.
  std::error_code error;
  for (int attempt = 0; attempt < 100; ++attempt) {
    std::filesystem::remove_all(server.folder, error);
    if (!error) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  _exit(0);
}

}  // namespace

ThrowawayServer::Janitor::Janitor(ChildOptions server) {
  std::array<int, 2> fds{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()) != 0) {
    throw_system_error("cannot make a socket");
  }
  const char* temporary = std::getenv("TMPDIR");
  server.folder = std::filesystem::absolute(temporary && *temporary ? temporary : "/tmp") /
                  "waitlab-conform-XXXXXX";
  if (mkdtemp(server.folder.data()) == nullptr) throw_system_error("cannot make " + server.folder);
  folder = server.folder;
  server.arguments.insert(server.arguments.end(),
                          {"-k", folder, "-c", "dynamic_library_path=" + server.folder});
  absl::Cleanup remove_folder = [&] { rmdir(folder.c_str()); };
  pid_ = fork_child(/*dies_with_parent=*/false);
  std::move(remove_folder).Cancel();
  close(fds[pid_ == 0 ? 0 : 1]);
  if (pid_ == 0) be_janitor(server, fds[1]);
  socket_fd_ = fds[0];
}

ThrowawayServer::Janitor::~Janitor() {
  shutdown(socket_fd_, SHUT_RDWR);  // A later child may hold a copy.
  close(socket_fd_);
  await_child(pid_);
}

void ThrowawayServer::Janitor::start_server() const { send(socket_fd_, "s", 1, MSG_NOSIGNAL); }

bool ThrowawayServer::Janitor::server_has_exited() const {
  pollfd janitor = {.fd = socket_fd_, .events = POLLIN};
  return poll(&janitor, 1, 0) > 0;
}

ThrowawayServer::ThrowawayServer(const Installation& installation)
    : user_(user_for_server()),
      janitor_({.arguments = {installation.programs / "postgres", "-D", "data"}, .user = user_}) {
  const std::filesystem::path& folder = janitor_.folder;
  installation.provide_module("pg_waitlab", folder);
  installation.provide_module("waitlab_stager", folder);
  if (user_ && chown(folder.c_str(), user_->uid, user_->gid) != 0) {
    throw_system_error("cannot hand " + folder.string() + " to the server's user");
  }
  run_child({.arguments = {installation.programs / "initdb", "--no-sync", "--no-locale",
                           "--auth=trust", "--username=postgres", "data"},
             .folder = folder,
             .user = user_});
  std::ofstream(data_folder() / "postgresql.conf", std::ios::app) << kServerSettings;
  janitor_.start_server();
  await_start();
}

void ThrowawayServer::await_start() const {
  while (file_text(data_folder() / "postmaster.pid").find("\nready") == std::string::npos) {
    if (janitor_.server_has_exited())
      throw InputError("the server did not start:\n" + end_of_log());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

std::string ThrowawayServer::end_of_log() const {
  constexpr size_t kBytesMax = 2000;
  const std::string log = file_text(janitor_.folder / "log");
  return log.size() <= kBytesMax ? log : log.substr(log.find('\n', log.size() - kBytesMax) + 1);
}

}  // namespace waitlab::sim
