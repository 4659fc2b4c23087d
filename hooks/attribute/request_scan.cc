#include "hooks/attribute/request_scan.h"

#include "hooks/attribute/markers.h"

namespace waitlab {

void RequestScan::take(const Row& row) {
  if (previous_seq_ && *previous_seq_ != row.seq - 1) state_ = State::kUnknown;
  previous_seq_ = row.seq;
  row.is_wait() ? take_wait(row) : take_marker(row);
}

void RequestScan::finish() {
  if (has_statement_) ++log_.incomplete_count;
  log_.outside.unplaced_ns += wait_ns_;
}

void RequestScan::take_wait(const Row& wait) {
  const bool reads = is_client_read(names_[wait.name]);
  // A scope also reveals the reads that only markers cannot: after a lone Sync, or an interrupt.
  if (reads && wait.scope == Scope::kIdle) become_idle();
  // So does it a buffered request that waits before its first marker.
  if (wait.scope == Scope::kParse || wait.scope == Scope::kPlan) {
    if (state_ == State::kBetween) begin(wait.timestamp_ns - wait.duration_ns());
    has_statement_ = true;
  }
  if (state_ != State::kBetween) {
    wait_ns_ += wait.duration_ns();
    if (state_ == State::kInside) rows_.add(wait);
  } else if (reads) {
    log_.outside.idle_ns += wait.duration_ns();
    begin(wait.timestamp_ns);
  } else {
    log_.outside.between_ns += wait.duration_ns();
  }
}

void RequestScan::take_marker(const Row& marker) {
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
    if (state_ == State::kBetween) begin(marker.timestamp_ns);
    has_statement_ = true;
  } else if (state_ == State::kUnknown && marker.kind == RecordKind::kExecEnd && serves_client) {
    has_statement_ = true;
  }
  if (state_ == State::kInside) rows_.add(marker);
}

void RequestScan::begin(int64_t start_ns) {
  state_ = State::kInside;
  start_ns_ = start_ns;
  rows_.clear();
}

void RequestScan::end(const Row& marker, bool serves_client) {
  if (serves_client && state_ == State::kInside && marker.timestamp_ns >= start_ns_) {
    rows_.add(marker);
    taker_({.pid = pid_,
            .aborted = marker.kind != RecordKind::kTxnCommit,
            .start_ns = start_ns_,
            .end_ns = marker.timestamp_ns,
            .rows = rows_.kept(),
            .dropped_waits = rows_.dropped()});
  } else {
    if (has_statement_) ++log_.incomplete_count;
    log_.outside.unplaced_ns += wait_ns_;
  }
  reset();
}

// No transaction is live. Whatever ran since the last read ended none, like the ROLLBACK of a block
// that had already failed, and so is no request.
void RequestScan::become_idle() {
  if (state_ == State::kUnknown && has_statement_) ++log_.incomplete_count;
  (state_ == State::kUnknown ? log_.outside.unplaced_ns : log_.outside.between_ns) += wait_ns_;
  reset();
}

void RequestScan::reset() {
  state_ = State::kBetween;
  wait_ns_ = 0;
  has_statement_ = false;
}

}  // namespace waitlab
