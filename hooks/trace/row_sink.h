// A trace as the analyses read it, a row at a time, so that it need not be in memory.
#pragma once

#include <cstdint>

#include "hooks/trace/trace.h"

namespace waitlab {

class RowSink {
 public:
  virtual ~RowSink() = default;
  // Each backend's rows come in strictly ascending seq.
  virtual void take(int32_t pid, const Row& row) = 0;
  // That recording is over. Any later row with its pid belongs to another.
  virtual void end_backend(int32_t pid) = 0;
};

// Gives the sink every backend in turn.
inline void scan_trace(const Trace& trace, RowSink& sink) {
  for (const BackendTrace& backend : trace.backends) {
    for (const Row& row : backend.rows) sink.take(backend.pid, row);
    sink.end_backend(backend.pid);
  }
}

}  // namespace waitlab
