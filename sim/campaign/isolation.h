// Runs code that may crash or hang in a child process, and says which it did.
#pragma once

#include <sys/types.h>

#include <functional>

#include "sim/check/invariants.h"

namespace waitlab::sim {

// A run that uses this much CPU time without finishing has hung. Wall time would blame a busy
// machine.
inline constexpr int kHangSeconds = 5;

// What a child exits with when all went well. Not 0, which a subject might pass to exit().
inline constexpr int kFinishedStatus = 86;

// Returns nothing if `work` finished, even by an exception.
std::optional<Violation> run_isolated(const std::function<void()>& work);

// Forks a child that dies with its parent, and leaves Ctrl-C to it. Returns as fork() does.
pid_t fork_child();
// In a child: from now, kHangSeconds of CPU time end it.
void restart_hang_timer();
// What a child's wait status says of the run that it was in.
std::optional<Violation> violation_from_status(int status);

}  // namespace waitlab::sim
