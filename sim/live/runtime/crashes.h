// The real signals. Most mean that a process has crashed, which ends the run but not the process.
#pragma once

namespace waitlab::sim::live {

void catch_real_signals();
// Reports a process that computes for seconds on end without a step. A child must start its own.
void start_watchdog();

// The handlers run on the process's own stack, so an overflow has to be foreseen.
void check_stack_depth();

}  // namespace waitlab::sim::live
