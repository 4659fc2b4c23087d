#include "hooks/attribute/requests.h"

#include <utility>

#include "hooks/attribute/request_scan.h"
#include "hooks/attribute/saturating.h"

namespace waitlab {

RequestLog rebuild_requests(const Trace& trace, const BackendFilter& counts) {
  RequestLog log;
  const Row* current = nullptr;
  // A request has no gap, and ends with the row that is being taken.
  const RequestScan::Taker point_into_trace = [&](const Request& request) {
    log.requests.push_back(request);
    log.requests.back().rows = {current + 1 - request.rows.size(), current + 1};
    log.requests.back().dropped_waits = {};
  };
  for (const BackendTrace& backend : trace.backends) {
    if (counts && !counts(backend.pid)) continue;
    RequestScan scan(trace.names, backend.pid, /*steps_max=*/SIZE_MAX, log, point_into_trace);
    for (const Row& row : backend.rows) scan.take(*(current = &row));
    scan.finish();
  }
  return log;
}

void RingLoss::add(std::optional<int64_t> previous_seq, int64_t seq) {
  if (previous_seq && *previous_seq != seq - 1) {
    ++gap_count;
    add_saturating(missing_count,
                   static_cast<uint64_t>(seq) - static_cast<uint64_t>(*previous_seq) - 1);
  } else if (!previous_seq && seq > 0) {
    ++wrapped_backend_count;
    add_saturating(overwritten_count, static_cast<uint64_t>(seq));
  }
}

RingLoss measure_ring_loss(const Trace& trace) {
  RingLoss loss;
  for (const BackendTrace& backend : trace.backends) {
    std::optional<int64_t> previous_seq;
    for (const Row& row : backend.rows) loss.add(std::exchange(previous_seq, row.seq), row.seq);
  }
  return loss;
}

}  // namespace waitlab
