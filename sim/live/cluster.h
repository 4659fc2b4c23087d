// A throwaway installation of the server with the extension, and a new cluster. Any process forked
// from the one that made it can run servers here, each in a copy of that cluster.
// Failures are InputErrors.
#pragma once

#include "sim/live/build/extension.h"
#include "sim/live/private_folder.h"

namespace waitlab::sim::live {

// Our modules for the server are looked for near this. Empty for the program that is running.
inline std::filesystem::path waitlab_program;

struct ServerSetting {
  // From NAME=VALUE.
  static ServerSetting parse(std::string_view text);
  bool operator==(const ServerSetting&) const = default;

  std::string name;
  std::string value;
};

// Where the build, or the installed package, has the runtime and waitlab's own server modules.
std::filesystem::path module_folder();

class Cluster {
 public:
  explicit Cluster(const BuiltExtension& extension);

  // Installs one of waitlab's own, compiling it if the build did not know of this server.
  void provide_module(const std::string& name) const;

  // Makes this process's data folder as initdb left it. REQUIRES: it has no server running.
  void renew(const std::vector<ServerSetting>& settings) const;

  // The postmaster dies with this process. It inherits `channel_fd`, and has the runtime preloaded.
  [[nodiscard]] pid_t start_server(int channel_fd, int output_fd) const;

 private:
  [[nodiscard]] ChildOptions command(std::vector<std::string> arguments) const;

  PrivateFolder folder_;
  PgConfig server_;
  std::filesystem::path program_;
};

}  // namespace waitlab::sim::live
