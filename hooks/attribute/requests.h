// Rebuilds requests from a trace. A request starts when the first ClientRead after a transaction
// ends or, if no read blocked, with its first wait or statement marker. It lasts until the next
// transaction or the session ends.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "hooks/attribute/tallies.h"
#include "hooks/trace/trace.h"

namespace waitlab {

struct Request {
  int32_t pid = 0;
  bool aborted = false;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  std::span<const Row> rows;             // The last is the TxnCommit, TxnAbort or SessionEnd.
  std::span<const Tally> dropped_waits;  // Those that `rows` lacks; see RequestRows.
  std::shared_ptr<const void> storage;   // Holds those two, unless the trace does.

  [[nodiscard]] int64_t latency_ns() const { return end_ns - start_ns; }
};

// With the waits inside requests, these three sums account for every wait in the trace.
struct TimeOutsideRequests {
  int64_t idle_ns = 0;      // ClientRead with no transaction open.
  int64_t between_ns = 0;   // Other waits from a transaction's end to the next request's start.
  int64_t unplaced_ns = 0;  // In incomplete requests, and in processes that serve no client.
};

struct RequestLog {
  std::vector<Request> requests;  // In order of pid and seq. None of them lacks a record.
  uint64_t incomplete_count = 0;  // Cut by a gap or by either end of the trace.
  TimeOutsideRequests outside;
};

// Says whose requests count. If it is empty, everyone's do.
using BackendFilter = std::function<bool(int32_t pid)>;

// The trace must outlive the result.
RequestLog rebuild_requests(const Trace& trace, const BackendFilter& counts = {});

// What the rings no longer held when they were read.
struct RingLoss {
  // Takes each row, with the one before it in its backend.
  void add(std::optional<int64_t> previous_seq, int64_t seq);

  uint64_t wrapped_backend_count = 0;  // Those whose first seq is above 0.
  uint64_t overwritten_count = 0;      // The records before those first seqs.
  uint64_t gap_count = 0;
  uint64_t missing_count = 0;  // The records in those gaps.
};

RingLoss measure_ring_loss(const Trace& trace);

}  // namespace waitlab
