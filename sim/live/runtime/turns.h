// Whose turn it is, and what time it is. The engine's scheduler decides, in whichever process has
// the baton; this passes the baton on as it says.
#pragma once

#include "sim/engine/scheduler.h"
#include "sim/live/runtime/processes.h"

namespace waitlab::sim::live {

int64_t now_ns();
Scheduler& scheduler();

// Returns who runs first, or null if there is nothing to do.
const Process* begin_run();
[[noreturn]] void end_run(Ending ending);

void start_thread(const Process& process);
[[noreturn]] void end_thread();

// Others may run before this process goes on to do it.
void step(const Operation& operation, CodeOffset code);
// The same for a call that may synchronise. A fault may strike here.
void step_in_server(const char* function, CodeOffset code = 0);
// The server is storing to this word. That is no step, but a reader of it can be held until now.
void note_servers_store(const uint32_t* word);
// Adds the step that is under way to the account, if one is kept.
void account_for(StepKind kind, Entry entry, std::string_view text = {});

// It may return early, so the caller checks again for what it is waiting for.
void block(Blockage blockage);
void wake(Process& process);
// For a process that is spinning: lets the others run.
void yield();
// Moves the clock on to the next timer of any process, or by a minute.
void skip_to_next_timer();

void notice_clock_read();
// A client has got somewhere, so the server is not hung.
void notice_progress();
// It changes whenever anything is scheduled.
uint64_t turn_count();

}  // namespace waitlab::sim::live
