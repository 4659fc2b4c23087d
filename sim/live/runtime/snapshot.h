// The state that every run starts from, and the way back to it. No process is restarted: each
// copies its changed pages back and jumps to where it was waiting. That undoes a hang, a crash and
// an exit alike.
#pragma once

namespace waitlab::sim::live {

// Of this process: its private memory, descriptors and signal mask. Like setjmp, saving returns
// false at first, and true after each restoring.
bool save_process(bool resets_server);
[[noreturn]] void restore_process();
bool has_snapshot();
// For a child, which has no part in its parent's.
void disown_snapshot();

// Of what the processes share: memory and files. REQUIRES, to restore: this process said it would.
void save_server();
void restore_server();

void map_server_snapshot();
void note_running();
void note_closed_descriptor(int fd);

}  // namespace waitlab::sim::live
