#include "hooks/attribute/requests.h"

#include <algorithm>

#include "hooks/attribute/markers.h"
#include "hooks/attribute/saturating.h"

namespace waitlab {
namespace {

class RequestScan {
 public:
  RequestScan(const NameTable& names, int32_t pid, RequestLog& log)
      : names_(names), pid_(pid), log_(log) {}

  void run(const std::vector<Row>& rows) {
    for (const Row& row : rows) {
      if (&row != rows.data() && (&row - 1)->seq != row.seq - 1) state_ = State::kUnknown;
      if (row.is_wait()) {
        take_wait(row);
      } else {
        take_marker(row);
      }
    }
    if (has_statement_) ++log_.incomplete_count;
    log_.outside.unplaced_ns += wait_ns_;
  }

 private:
  enum class State { kUnknown, kBetween, kInside };

  void take_wait(const Row& wait) {
    const bool reads = is_client_read(names_[wait.name]);
    // A scope also reveals the reads that only markers cannot: after a lone Sync, or an interrupt.
    if (reads && wait.scope == Scope::kIdle) become_idle();
    // So does it a buffered request that waits before its first marker.
    if (wait.scope == Scope::kParse || wait.scope == Scope::kPlan) {
      if (state_ == State::kBetween) begin(wait.timestamp_ns - wait.duration_ns(), &wait);
      has_statement_ = true;
    }
    if (state_ != State::kBetween) {
      wait_ns_ += wait.duration_ns();
    } else if (reads) {
      log_.outside.idle_ns += wait.duration_ns();
      begin(wait.timestamp_ns, &wait + 1);
    } else {
      log_.outside.between_ns += wait.duration_ns();
    }
  }

  void take_marker(const Row& marker) {
    const bool serves_client = marker.scope != Scope::kBackground && marker.scope != Scope::kWorker;
    if (ends_transaction(marker)) {
      end(marker, serves_client);
    } else if (marker.kind == RecordKind::kSessionEnd && has_statement_) {
      // A FATAL error or a hang-up. The abort that follows is part of the exit.
      end(marker, /*serves_client=*/true);
    } else if (marker.kind == RecordKind::kIdle) {
      become_idle();
    } else if (serves_client &&
               (is_start_marker(marker) || marker.kind == RecordKind::kCursorStart)) {
      if (state_ == State::kBetween) begin(marker.timestamp_ns, &marker);
      has_statement_ = true;
    } else if (state_ == State::kUnknown && marker.kind == RecordKind::kExecEnd && serves_client) {
      has_statement_ = true;
    }
  }

  void begin(int64_t start_ns, const Row* first_row) {
    state_ = State::kInside;
    start_ns_ = start_ns;
    first_row_ = first_row;
  }

  void end(const Row& marker, bool serves_client) {
    if (serves_client && state_ == State::kInside && marker.timestamp_ns >= start_ns_) {
      log_.requests.push_back({.pid = pid_,
                               .aborted = marker.kind != RecordKind::kTxnCommit,
                               .start_ns = start_ns_,
                               .end_ns = marker.timestamp_ns,
                               .rows = {first_row_, &marker + 1}});
    } else {
      if (has_statement_) ++log_.incomplete_count;
      log_.outside.unplaced_ns += wait_ns_;
    }
    reset();
  }

  // No transaction is live. Whatever ran since the last read ended none, like the ROLLBACK of a
  // block that had already failed, and so is no request.
  void become_idle() {
    if (state_ == State::kUnknown && has_statement_) ++log_.incomplete_count;
    (state_ == State::kUnknown ? log_.outside.unplaced_ns : log_.outside.between_ns) += wait_ns_;
    reset();
  }

  void reset() {
    state_ = State::kBetween;
    wait_ns_ = 0;
    has_statement_ = false;
  }

  const NameTable& names_;
  int32_t pid_;
  RequestLog& log_;

  State state_ = State::kUnknown;
  int64_t start_ns_ = 0;
  const Row* first_row_ = nullptr;
  int64_t wait_ns_ = 0;  // These two: since the state was last kBetween.
  bool has_statement_ = false;
};

}  // namespace

RequestLog rebuild_requests(const Trace& trace, std::span<const int32_t> pids) {
  RequestLog log;
  for (const BackendTrace& backend : trace.backends) {
    if (!pids.empty() && std::find(pids.begin(), pids.end(), backend.pid) == pids.end()) continue;
    RequestScan(trace.names, backend.pid, log).run(backend.rows);
  }
  return log;
}

RingLoss measure_ring_loss(const Trace& trace) {
  RingLoss loss;
  for (const BackendTrace& backend : trace.backends) {
    const std::vector<Row>& rows = backend.rows;
    if (!rows.empty() && rows.front().seq > 0) {
      ++loss.wrapped_backend_count;
      add_saturating(loss.overwritten_count, static_cast<uint64_t>(rows.front().seq));
    }
    for (size_t i = 1; i < rows.size(); ++i) {
      const uint64_t missing =
          static_cast<uint64_t>(rows[i].seq) - static_cast<uint64_t>(rows[i - 1].seq) - 1;
      if (missing != 0) ++loss.gap_count;
      add_saturating(loss.missing_count, missing);
    }
  }
  return loss;
}

}  // namespace waitlab
