// What must hold of hooks/attribute on any trace at all, where there is no truth to compare with.
#pragma once

#include "hooks/trace/trace.h"

namespace waitlab::fuzz {

// Either rule charges each wait once, and every summary accounts for all the time.
void check_analyses(const Trace& trace);

}  // namespace waitlab::fuzz
