// A temporary folder for a server, which is removed even if this process is killed: a janitor
// process does that when its socket to this one closes.
#pragma once

#include <filesystem>

#include "sim/support/child.h"

namespace waitlab::sim::live {

class PrivateFolder {
 public:
  // Throws InputError.
  PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  // In a forked copy of the process that made it, this leaves the folder alone.
  ~PrivateFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Who is to run the server, if not we: PostgreSQL must not run as root.
  [[nodiscard]] const std::optional<SystemUser>& user() const { return user_; }
  // The only part that this user may change. We never write there, where a link could mislead us.
  [[nodiscard]] std::filesystem::path users_folder() const { return path_ / "servers"; }

 private:
  std::filesystem::path path_;
  std::optional<SystemUser> user_;
  pid_t maker_;
  pid_t janitor_ = 0;
  int socket_fd_ = -1;
};

}  // namespace waitlab::sim::live
