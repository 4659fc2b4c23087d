// Semaphores, on which the server's LWLocks wait, and the extension's spinlocks.
#pragma once

#include "sim/live/runtime/log.h"

namespace waitlab::sim::live {

// The extension is about to ask the server for an LWLock.
void note_lock_call(CodeOffset code);

// For a backend that is waiting for its client.
void check_no_lock_is_held();

}  // namespace waitlab::sim::live
