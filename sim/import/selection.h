// The part of a trace that is to be imported.
#pragma once

#include <optional>

#include "hooks/trace/trace.h"

namespace waitlab::sim::import {

// A request is all from one Idle marker to the next. It is taken whole, with the pause after it.
struct Selection {
  std::vector<int32_t> pids;  // None is all.
  // Of a request's beginning, counted from the trace's.
  std::optional<int64_t> from_ns;
  std::optional<int64_t> to_ns;
  std::optional<int64_t> over_ns;  // How long it took.
};

// A long wait that had not ended becomes its backend's last row.
// Throws InputError for a pid that the trace lacks, and if nothing is left.
Trace select(Trace trace, const Selection& selection);

}  // namespace waitlab::sim::import
