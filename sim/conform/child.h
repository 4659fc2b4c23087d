// Runs other programs. Failures are InputErrors.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace waitlab::sim {

struct SystemUser {
  uid_t uid;
  gid_t gid;
};

struct ChildOptions {
  std::vector<std::string> arguments;
  std::string folder;  // Empty for the current one.
  std::optional<SystemUser> user;
};

// Both its outputs go to `output_fd`. It gets none of the caller's PG* variables.
pid_t start_child(const ChildOptions& options, int output_fd);

// Returns what it wrote, without the final newline.
std::string run_child(const ChildOptions& options);

[[noreturn]] void throw_system_error(const std::string& what);

}  // namespace waitlab::sim
