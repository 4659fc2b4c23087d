// Only system calls that are known to be deterministic reach the kernel. Any other is reported,
// however it was made, and so no signal of the server's can ever reach a real process.
#pragma once

#include <ucontext.h>

namespace waitlab::sim::live {

// It is put off until the extension is loaded or the postmaster forks, since the server's libraries
// look at the system in many ways as they start.
void filter_system_calls();
void refuse_system_call(int number, mcontext_t& registers);

}  // namespace waitlab::sim::live
