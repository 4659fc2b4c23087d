#include "hooks/attribute/ambiguous_patterns.h"

#include <optional>
#include <span>

#include "hooks/attribute/markers.h"

namespace waitlab {
namespace {

using Label = AmbiguousPatterns::Label;

// Labels one backend's waits by the markers around them, whatever the rule then charges. A place
// among the rows is the number of waits before it.
class PatternScan {
 public:
  PatternScan(const NameTable& names, std::vector<Label>& labels)
      : names_(names), labels_(labels) {}

  void take(const Row& row) {
    if (previous_seq_ && *previous_seq_ != row.seq - 1) nesting_unknown_from_ = labels_.size();
    previous_seq_ = row.seq;
    if (row.is_wait()) {
      const EventName& name = names_[row.name];
      const bool is_idle = is_client_read(name) && !statements_.in_utility();
      Label& label = labels_.emplace_back();
      label.pattern = is_idle ? Ambiguity::kA7 : statement_label_;
      label.is_client_wait = name.is_client_wait;
    } else if (is_reference_marker(row.kind)) {
      take_marker(row);
      previous_marker_ = row;
      after_previous_marker_ = labels_.size();
    }
  }

 private:
  void take_marker(const Row& marker) {
    const bool is_inner_transaction_end =
        marker.kind >= RecordKind::kTxnCommit && !is_fence(marker);
    if ((marker.kind == RecordKind::kUtilityEnd || is_inner_transaction_end) &&
        !statements_.in_utility() && nesting_unknown_from_) {
      label_server_waits(*nesting_unknown_from_, Ambiguity::kA9);
      nesting_unknown_from_ = labels_.size();
      statement_label_ = Ambiguity::kA9;
    }
    const bool follows_statement = previous_marker_ && statements_.is_outer(*previous_marker_) &&
                                   (previous_marker_->kind == RecordKind::kExecEnd ||
                                    previous_marker_->kind == RecordKind::kUtilityEnd);
    const StatementTracker::Role role = statements_.take(marker);
    if (role == StatementTracker::Role::kOpens) open_statement(marker, follows_statement);
    if (role == StatementTracker::Role::kJoins) join_statement(marker);
    if (role != StatementTracker::Role::kOther && marker.kind == RecordKind::kUtilityStart) {
      trigger_from_.reset();
    }
    if (is_fence(marker)) take_fence(marker);
  }

  void open_statement(const Row& marker, bool follows_statement) {
    if (follows_statement) label_server_waits(after_previous_marker_, Ambiguity::kA1);
    if (!opener_ && left_fence_ == RecordKind::kTxnCommit) {
      label_server_waits(stretch_begin_, Ambiguity::kA2);
    }
    parses_queued_ = awaits_execution_;
    awaits_execution_ = marker.kind == RecordKind::kQueryStart;
    trigger_from_ = follows_statement ? std::optional(labels_.size()) : std::nullopt;
    opener_ = marker;
    statement_label_ = Ambiguity::kNone;
  }

  void join_statement(const Row& marker) {
    const int64_t opener_id = !opener_ ? 0 : opener_->query_id();
    const bool ids_differ =
        marker.query_id() != 0 && opener_id != 0 && marker.query_id() != opener_id;
    if (parses_queued_ || ids_differ) statement_label_ = Ambiguity::kA4;
    awaits_execution_ = false;
  }

  void take_fence(const Row& fence) {
    const bool commits = fence.kind == RecordKind::kTxnCommit;
    const bool aborts = fence.kind == RecordKind::kTxnAbort;
    if (opener_) {
      if (commits && trigger_from_) label_server_waits(*trigger_from_, Ambiguity::kA8);
    } else if (commit_owed_ && (commits || aborts)) {
      label_server_waits(stretch_begin_, commits ? Ambiguity::kA6 : Ambiguity::kA5);
    } else if (left_fence_ == RecordKind::kTxnCommit && aborts) {
      label_server_waits(stretch_begin_, Ambiguity::kA3);
    }
    commit_owed_ = fence.kind == RecordKind::kIdleInTransaction && opener_.has_value();
    left_fence_ = fence.kind;
    stretch_begin_ = labels_.size();
    opener_.reset();
    awaits_execution_ = false;
    trigger_from_.reset();
    nesting_unknown_from_.reset();
    if (!commits) statement_label_ = Ambiguity::kNone;
  }

  // From `begin` up to the current row. An earlier label stands, unless the nesting was misread.
  void label_server_waits(size_t begin, Ambiguity label) {
    for (Label& wait : std::span(labels_).subspan(begin)) {
      if (wait.is_client_wait) continue;
      if (wait.pattern == Ambiguity::kNone || label == Ambiguity::kA9) wait.pattern = label;
    }
  }

  const NameTable& names_;
  std::vector<Label>& labels_;
  std::optional<int64_t> previous_seq_;

  StatementTracker statements_;
  std::optional<Row> previous_marker_;
  size_t after_previous_marker_ = labels_.size();
  std::optional<RecordKind> left_fence_;
  size_t stretch_begin_ = labels_.size();
  std::optional<Row> opener_;  // Of the newest statement, if that is in this stretch.
  Ambiguity statement_label_ = Ambiguity::kNone;  // For the rest of that statement's waits.
  std::optional<size_t> trigger_from_;            // Its start, if it could be a deferred trigger.
  std::optional<size_t> nesting_unknown_from_ =
      labels_.size();              // A start or a gap with no fence since.
  bool awaits_execution_ = false;  // The last outer marker was a QueryStart.
  bool parses_queued_ = false;     // So was the one before it.
  bool commit_owed_ = false;
};

struct PatternScans final : RowSink {
  PatternScans(const NameTable& table, std::vector<Label>& found) : names(table), labels(found) {}

  void take(int32_t /*pid*/, const Row& row) override {
    (scan ? *scan : scan.emplace(names, labels)).take(row);
  }
  void end_backend(int32_t /*pid*/) override { scan.reset(); }

  const NameTable& names;
  std::vector<Label>& labels;
  std::optional<PatternScan> scan;
};

}  // namespace

AmbiguousPatterns::AmbiguousPatterns(TraceSource& trace) {
  PatternScans scans(trace.names(), labels_);
  trace.scan(scans);
}

}  // namespace waitlab
