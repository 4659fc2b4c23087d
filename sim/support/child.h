// Starts child processes: copies of this one, and other programs. Failures are InputErrors.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hooks/trace/input_error.h"

namespace waitlab::sim {

// Returns as fork() does. The child leaves Ctrl-C to its parent, and by default dies with it.
pid_t fork_child(bool dies_with_parent = true);

// Returns its status, as waitpid() gives it.
int await_child(pid_t child);

struct SystemUser {
  uid_t uid;
  gid_t gid;
};

struct ChildOptions {
  std::vector<std::string> arguments;
  std::string folder;  // Empty for the current one.
  std::optional<SystemUser> user;
  std::vector<std::string> variables;  // NAME=VALUE, besides the caller's.
  bool keeps_pg_variables = false;     // The caller's would steer a server or a client of ours.
  bool has_own_group = false;          // Signals for the caller's process group then miss it.
};

// Both its outputs go to `output_fd`.
pid_t start_child(const ChildOptions& options, int output_fd);

// Returns what it wrote to both, without the final newline.
std::string run_child(const ChildOptions& options);

// It has this process's input and outputs.
void run_on_terminal(const ChildOptions& options);

struct FilterLimits {
  int seconds;
  int output_mib;
  std::function<void()> while_waiting;  // Called every second that it takes. It may throw.
};
// The program ended by itself, and not with status 0.
struct FilterFailed : InputError {
  using InputError::InputError;
};
// Returns what it wrote to standard output. `name` is how a message refers to it. Whatever it has
// started ends with it.
std::string run_filter(const ChildOptions& options, const std::string& input,
                       const std::string& name, const FilterLimits& limits);

[[noreturn]] void throw_system_error(const std::string& what);

}  // namespace waitlab::sim
