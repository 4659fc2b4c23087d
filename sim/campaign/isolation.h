// Runs code that may crash or hang in a child process, and says which it did.
#pragma once

#include <sys/types.h>

#include <functional>

#include "sim/check/invariants.h"

namespace waitlab::sim {

// A run that uses this much CPU time without finishing has hung. Wall time would blame a busy
// machine.
inline constexpr int kHangMs = 5000;
inline constexpr std::string_view kHangDetail = "the run hung";

// Returns nothing if `work` finished, even by an exception.
std::optional<Violation> run_isolated(const std::function<void()>& work);

// Forks a child that dies with its parent, and leaves Ctrl-C to it. Returns as fork() does.
pid_t fork_child();
// In a child: from now, this much CPU time ends it.
void restart_hang_timer(int hang_ms);

}  // namespace waitlab::sim
