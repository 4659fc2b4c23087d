// Other people's code, loaded into this process.
#pragma once

#include <waitlab/subject.h>

#include <string>

namespace waitlab::cli {

// Each is tried in a child first, since code that exits or hangs as it is loaded must not be taken
// for a success. A library that needs a sanitizer starts this command again, with that preloaded.
waitlab_subject load_foreign_subject(const std::string& path);
void load_foreign_properties(const std::string& path);

// Runs this command again under gdb, and then ends the process. Returns only in that second
// command.
void go_under_debugger();

}  // namespace waitlab::cli
