// The extension's calls of the server and of the C library.
#pragma once

#include "sim/live/runtime/log.h"

namespace waitlab::sim::live {

// Returns what the extension is to call in place of `target`.
void* redirect_import(const char* name, void* target, bool is_only_called);

bool is_imported(std::string_view function);

}  // namespace waitlab::sim::live
