// The server's signals. None is real: one stays in the table until its target has the baton, which
// then calls the handler. Only the mask is the kernel's, because siglongjmp changes it unseen.
#pragma once

#include <csignal>

#include "sim/live/runtime/processes.h"

namespace waitlab::sim::live {

constexpr uint64_t signal_bit(int signal) { return uint64_t{1} << (signal - 1); }

// The real signals that the runtime handles. The server can neither block nor catch them.
inline constexpr std::array kRuntimeSignals = {SIGSEGV, SIGBUS, SIGILL,   SIGFPE,
                                               SIGTRAP, SIGSYS, SIGVTALRM};

void send_signal(Process& target, int signal);

// Handles what is pending and not blocked, an alarm that is due included. Says if a handler ran.
bool deliver_signals();

uint64_t signal_mask();
void set_signal_mask(uint64_t mask);

}  // namespace waitlab::sim::live
