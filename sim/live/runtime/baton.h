// This process's end of the baton, and what it must do on receiving it before it carries on.
#pragma once

#include "sim/live/runtime/processes.h"

namespace waitlab::sim::live {

extern Channel* channel;

Seat seat_of(const Process& process);
void take_seat(Seat seat);

// Null is the driver.
void pass_baton(const Process* next);

// Returns when the scheduler next chooses this process. If the server has been reset meanwhile,
// the call that returns is the one that was waiting when the snapshot was taken.
void await_turn();

}  // namespace waitlab::sim::live
