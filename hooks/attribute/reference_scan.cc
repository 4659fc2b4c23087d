#include "hooks/attribute/reference_scan.h"

namespace waitlab {

ReferenceAccounts::ReferenceAccounts(int32_t pid, RuleSink& sink)
    : pid_(pid),
      sink_(sink),
      statement_{{}, Tallies(sink.grain())},
      between_{{.bucket = Bucket::kUnattributed, .pid = pid}, Tallies(sink.grain())},
      no_statement_{{.bucket = Bucket::kNoStatement, .pid = pid}, Tallies(sink.grain())},
      held_(sink.grain()) {}

void ReferenceAccounts::take_wait(const Row& wait, bool is_client_wait, Ambiguity pattern) {
  const bool is_held = left_fence_ && !occupied_ && !is_client_wait;
  (is_held ? held_ : current().waits).add(Tally::of(pid_, wait, Phase::kStatement, pattern));
}

void ReferenceAccounts::take_marker(const Row& marker) {
  has_markers_ = true;
  const StatementTracker::Role role = statements_.take(marker);
  if (role == StatementTracker::Role::kOpens) open_statement(marker);
  follow_execution(marker, role);
  if (is_fence(marker)) take_fence(marker);
}

void ReferenceAccounts::finish() {
  (after_late_commit_ ? statement_ : current()).waits.absorb(held_);
  close_statement();
  close(between_, /*failed=*/false);
  close(no_statement_, /*failed=*/false);
}

void ReferenceAccounts::open_statement(const Row& marker) {
  close_statement();
  close(between_, /*failed=*/false);
  statement_.account = {
      .bucket = Bucket::kStatement, .pid = pid_, .seq = marker.seq, .query_id = marker.query_id()};
  execution_ = {.pid = pid_, .seq = marker.seq, .query_id = marker.query_id(), .whole = false};
  for (Tally& tally : held_.list()) tally.phase = Phase::kPre;
  statement_.waits.absorb(held_);
  statement_is_current_ = true;
  occupied_ = true;
}

// This decides only how statements are counted, never whose a wait is.
void ReferenceAccounts::follow_execution(const Row& marker, StatementTracker::Role role) {
  if (role != StatementTracker::Role::kOther) {
    progress_ = marker.kind == RecordKind::kQueryStart ? Progress::kParsed : Progress::kExecuting;
  } else if (marker.kind == RecordKind::kExecEnd || marker.kind == RecordKind::kUtilityEnd) {
    if (statements_.is_outer(marker) && progress_ == Progress::kExecuting) {
      progress_ = Progress::kOver;
    }
  } else if (is_fence(marker) && progress_ != Progress::kOver && execution_) {
    // An error under a savepoint writes no TxnAbort, only the Idle of the failed block.
    if (marker.kind == RecordKind::kTxnAbort || marker.kind == RecordKind::kIdle) {
      execution_->failed = true;
    } else if (progress_ == Progress::kParsed) {
      execution_.reset();
    }
    progress_ = Progress::kOver;
  }
}

void ReferenceAccounts::take_fence(const Row& fence) {
  const bool late_commit = commit_owed_ && !occupied_ && fence.kind == RecordKind::kTxnCommit;
  if (late_commit || after_late_commit_) {
    statement_.waits.absorb(held_);
  } else if (left_fence_ && is_idle_marker(*left_fence_) && !is_idle_marker(fence.kind)) {
    no_statement_.waits.absorb(held_);
  } else {
    current().waits.absorb(held_);
  }

  after_late_commit_ = late_commit;
  commit_owed_ = fence.kind == RecordKind::kIdleInTransaction && occupied_;
  occupied_ = false;
  left_fence_ = fence.kind;
  if (fence.kind != RecordKind::kTxnCommit) {
    close(between_, /*failed=*/false);
    between_.account = {.bucket = Bucket::kIdle, .pid = pid_, .seq = fence.seq};
    statement_is_current_ = false;
  }
}

void ReferenceAccounts::close_statement() {
  if (execution_ && progress_ != Progress::kParsed) sink_.add_execution(*execution_);
  close(statement_, execution_ && execution_->failed);
}

// A pattern counts only where the account makes it matter.
void ReferenceAccounts::close(OpenAccount& open, bool failed) {
  for (Tally& tally : open.waits.list()) {
    if (open.account.bucket == Bucket::kUnattributed) {
      // A process that runs no statements, such as the WAL writer, has lost no start marker.
      tally.ambiguity = has_markers_ ? Ambiguity::kA11 : Ambiguity::kNone;
    } else if (open.account.bucket != Bucket::kStatement && tally.ambiguity != Ambiguity::kA5) {
      tally.ambiguity = Ambiguity::kNone;
    }
  }
  close_account(sink_, open.account, failed, open.waits);
}

void ReferenceScan::take(int32_t pid, const Row& row) {
  ReferenceAccounts& accounts = backends_.get(pid, pid, sink_);
  if (!row.is_wait()) return accounts.take_marker(row);
  const Ambiguity pattern =
      patterns_ != nullptr ? patterns_->of_wait(wait_count_++) : Ambiguity::kNone;
  accounts.take_wait(row, names_[row.name].is_client_wait, pattern);
}

}  // namespace waitlab
