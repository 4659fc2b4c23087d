// How to take back what a run does to files. Nothing is noted before there is a snapshot.
#pragma once

#include <sys/types.h>

namespace waitlab::sim::live {

void map_undo_log();
void start_undo_log();
bool is_noting_changes();

// Before these bytes of an open file are overwritten or cut off, or the file grows.
void note_contents(int fd, off_t offset, off_t size);

// After the change.
void note_created(const char* path);
void note_renamed(const char* from, const char* to);

// Takes the place of removing a file or an empty folder. Returns as the system call would.
int set_aside(const char* path);

void undo_file_changes();

}  // namespace waitlab::sim::live
