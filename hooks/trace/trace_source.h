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

struct TraceSize {
  uint64_t backend_count = 0;
  uint64_t record_count = 0;
};

class TraceSource {
 public:
  virtual ~TraceSource() = default;
  [[nodiscard]] virtual const NameTable& names() const = 0;
  // Whether any row has a scope, which is what the exact rule needs.
  [[nodiscard]] virtual bool has_scopes() const = 0;
  // Gives the sink every backend in turn, in ascending pid. It may be called again.
  virtual TraceSize scan(RowSink& sink) = 0;
};

inline TraceSize size_of(const Trace& trace) {
  TraceSize size = {.backend_count = trace.backends.size()};
  for (const BackendTrace& backend : trace.backends) size.record_count += backend.rows.size();
  return size;
}

// The trace must outlive this object.
class TraceInMemory final : public TraceSource {
 public:
  explicit TraceInMemory(const Trace& trace) : trace_(trace) {}

  [[nodiscard]] const NameTable& names() const override { return trace_.names; }
  [[nodiscard]] bool has_scopes() const override { return trace_.has_scopes(); }
  TraceSize scan(RowSink& sink) override {
    for (const BackendTrace& backend : trace_.backends) {
      for (const Row& row : backend.rows) sink.take(backend.pid, row);
      sink.end_backend(backend.pid);
    }
    return size_of(trace_);
  }

 private:
  const Trace& trace_;
};

}  // namespace waitlab
