#include "hooks/attribute/reference_rule.h"

#include <vector>

#include "hooks/attribute/markers.h"

namespace waitlab {
namespace {

// Fences cut a backend's rows into stretches. Until a statement occupies a stretch, its server
// waits are held back, because they may turn out to precede that statement's first marker.
class ReferenceScan {
 public:
  ReferenceScan(const NameTable& names, const BackendTrace& backend, ChargeSink& sink)
      : names_(names),
        backend_(backend),
        sink_(sink),
        current_{.bucket = Bucket::kUnattributed, .pid = backend.pid} {}

  void run() {
    for (const Row& row : backend_.rows) {
      if (row.is_wait()) {
        take_wait(row);
      } else if (statements_.take(row) == StatementTracker::Role::kOpens) {
        open_statement(row);
      } else if (is_fence(row)) {
        take_fence(row);
      }
    }
    charge_held(after_late_commit_ ? newest_ : current_);
  }

 private:
  void take_wait(const Row& wait) {
    if (left_fence_ && !occupied_ && !names_[wait.name].is_client_wait) {
      held_.push_back(&wait);
    } else {
      sink_.charge(backend_, wait, current_);
    }
  }

  void open_statement(const Row& marker) {
    newest_ = {.bucket = Bucket::kStatement,
               .phase = Phase::kPre,
               .pid = backend_.pid,
               .seq = marker.seq,
               .query_id = marker.query_id()};
    charge_held(newest_);
    newest_.phase = Phase::kStatement;
    current_ = newest_;
    occupied_ = true;
  }

  void take_fence(const Row& fence) {
    const bool late_commit = commit_owed_ && !occupied_ && fence.kind == RecordKind::kTxnCommit;
    if (late_commit || after_late_commit_) {
      charge_held(newest_);
    } else if (left_fence_ && is_idle_marker(*left_fence_) && !is_idle_marker(fence.kind)) {
      charge_held({.bucket = Bucket::kNoStatement, .pid = backend_.pid});
    } else {
      charge_held(current_);
    }

    after_late_commit_ = late_commit;
    commit_owed_ = fence.kind == RecordKind::kIdleInTransaction && occupied_;
    occupied_ = false;
    left_fence_ = fence.kind;
    if (fence.kind != RecordKind::kTxnCommit) {
      current_ = {.bucket = Bucket::kIdle, .pid = backend_.pid, .seq = fence.seq};
    }
  }

  void charge_held(const Account& account) {
    for (const Row* wait : held_) sink_.charge(backend_, *wait, account);
    held_.clear();
  }

  const NameTable& names_;
  const BackendTrace& backend_;
  ChargeSink& sink_;

  Account current_;  // Takes waits by default.
  Account newest_;   // The last statement that was opened.
  std::vector<const Row*> held_;
  std::optional<RecordKind> left_fence_;
  StatementTracker statements_;
  bool occupied_ = false;
  bool commit_owed_ = false;  // A statement was followed by IdleInTransaction; Sync may be late.
  bool after_late_commit_ = false;
};

}  // namespace

void attribute_by_reference_rule(const Trace& trace, ChargeSink& sink) {
  for (const BackendTrace& backend : trace.backends) {
    ReferenceScan(trace.names, backend, sink).run();
  }
}

}  // namespace waitlab
