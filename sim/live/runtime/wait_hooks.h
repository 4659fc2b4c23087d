// Sees every wait of a stock server, and calls the reference patch's two hooks for it.
//
// The server reports a wait by storing through my_wait_event_info. The runtime aims that at a page
// which cannot be written, and carries out each store that faults there.
#pragma once

#include <ucontext.h>

#include "sim/live/runtime/processes.h"

namespace waitlab::sim::live {

void map_wait_trap();
// The server moves the pointer when it takes or gives up a PGPROC, so this is needed often.
void aim_wait_pointer();
// Returns false if the fault was some other.
bool handle_wait_store(uintptr_t address, mcontext_t& registers);

void install_wait_sentinels();
// Such as "Lock:tuple".
std::array<char, 96> name_of_wait(const Process& process);

bool is_in_wait_hook();
// `deed` is such as "takes a lock".
void forbid_in_wait_hook(const char* deed, CodeOffset code);
void forbid_error_in_wait_hook(CodeOffset code);

}  // namespace waitlab::sim::live
