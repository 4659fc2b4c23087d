// A new cluster with pg_waitlab and the stager, listening only on a socket in a private folder.
//
// A janitor process owns the server and the folder. It stops one and removes the other when its
// pipe from this process closes, so nothing is left behind even if this process is killed.
#pragma once

#include "sim/conform/installation.h"
#include "sim/support/child.h"

namespace waitlab::sim {

class ThrowawayServer {
 public:
  static constexpr uint32_t kClientsMax = 8;

  // Throws InputError. REQUIRES: there is only one thread.
  explicit ThrowawayServer(const Installation& installation);

  [[nodiscard]] std::string socket_path() const { return janitor_.folder / ".s.PGSQL.5432"; }
  [[nodiscard]] std::filesystem::path data_folder() const { return janitor_.folder / "data"; }
  [[nodiscard]] std::string end_of_log() const;

 private:
  class Janitor {
   public:
    // It starts `server`, in the folder, when told to.
    explicit Janitor(ChildOptions server);
    Janitor(const Janitor&) = delete;
    Janitor& operator=(const Janitor&) = delete;
    ~Janitor();

    void start_server() const;
    [[nodiscard]] bool server_has_exited() const;

    std::filesystem::path folder;

   private:
    pid_t pid_ = 0;
    int socket_fd_ = -1;
  };

  void await_start() const;

  std::optional<SystemUser> user_;
  Janitor janitor_;
};

}  // namespace waitlab::sim
