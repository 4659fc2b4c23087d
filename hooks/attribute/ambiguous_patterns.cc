#include "hooks/attribute/ambiguous_patterns.h"

#include <algorithm>
#include <tuple>

#include "hooks/attribute/markers.h"
#include "hooks/attribute/reference_rule.h"

namespace waitlab {
namespace {

struct AmbiguityText {
  std::string_view name;
  std::string_view summary;
};

constexpr std::array<AmbiguityText, kAmbiguityCount> kAmbiguityTexts = {{
    {"A1", "between two statements: may be the second one's Bind or parse"},
    {"A2", "after a commit, with no Idle: may be the previous statement's cleanup"},
    {"A3", "between a commit and an abort: may be a request that failed early"},
    {"A4", "after pipelined Parses: another statement may be executing"},
    {"A5", "before an abort that follows a pause: may be a failed commit"},
    {"A6", "before a late commit: may be an interrupt served while idle"},
    {"A7", "a client read in an open statement: the backend was idle"},
    {"A8", "the last of adjacent statements before a commit: may be a deferred trigger"},
    {"A9", "inside a utility command whose start is missing"},
    {"A11", "before the first statement in the trace: its start is missing"},
}};

// Labels one backend's rows by the markers around them, whatever the rule then charges.
class PatternScan {
 public:
  PatternScan(const NameTable& names, const std::vector<Row>& rows)
      : names_(names), rows_(rows), labels_(rows.size(), Ambiguity::kNone) {}

  std::vector<Ambiguity> run() && {
    for (; index_ < rows_.size(); ++index_) {
      const Row& row = rows_[index_];
      if (index_ > 0 && rows_[index_ - 1].seq != row.seq - 1) nesting_unknown_from_ = index_;
      if (row.is_wait()) {
        const bool is_idle = is_client_read(names_[row.name]) && !statements_.in_utility();
        labels_[index_] = is_idle ? Ambiguity::kA7 : statement_label_;
      } else if (is_reference_marker(row.kind)) {
        take_marker(row);
        previous_marker_ = &row;
        after_previous_marker_ = index_ + 1;
      }
    }
    return std::move(labels_);
  }

 private:
  void take_marker(const Row& marker) {
    const bool is_inner_transaction_end =
        marker.kind >= RecordKind::kTxnCommit && !is_fence(marker);
    if ((marker.kind == RecordKind::kUtilityEnd || is_inner_transaction_end) &&
        !statements_.in_utility() && nesting_unknown_from_) {
      label_server_waits(*nesting_unknown_from_, Ambiguity::kA9);
      nesting_unknown_from_ = index_;
      statement_label_ = Ambiguity::kA9;
    }
    const bool follows_statement = previous_marker_ != nullptr &&
                                   statements_.is_outer(*previous_marker_) &&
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
    if (opener_ == nullptr && left_fence_ == RecordKind::kTxnCommit) {
      label_server_waits(stretch_begin_, Ambiguity::kA2);
    }
    parses_queued_ = awaits_execution_;
    awaits_execution_ = marker.kind == RecordKind::kQueryStart;
    trigger_from_ = follows_statement ? std::optional(index_) : std::nullopt;
    opener_ = &marker;
    statement_label_ = Ambiguity::kNone;
  }

  void join_statement(const Row& marker) {
    const int64_t opener_id = opener_ == nullptr ? 0 : opener_->query_id();
    const bool ids_differ =
        marker.query_id() != 0 && opener_id != 0 && marker.query_id() != opener_id;
    if (parses_queued_ || ids_differ) statement_label_ = Ambiguity::kA4;
    awaits_execution_ = false;
  }

  void take_fence(const Row& fence) {
    const bool commits = fence.kind == RecordKind::kTxnCommit;
    const bool aborts = fence.kind == RecordKind::kTxnAbort;
    if (opener_ != nullptr) {
      if (commits && trigger_from_) label_server_waits(*trigger_from_, Ambiguity::kA8);
    } else if (commit_owed_ && (commits || aborts)) {
      label_server_waits(stretch_begin_, commits ? Ambiguity::kA6 : Ambiguity::kA5);
    } else if (left_fence_ == RecordKind::kTxnCommit && aborts) {
      label_server_waits(stretch_begin_, Ambiguity::kA3);
    }
    commit_owed_ = fence.kind == RecordKind::kIdleInTransaction && opener_ != nullptr;
    left_fence_ = fence.kind;
    stretch_begin_ = index_;
    opener_ = nullptr;
    awaits_execution_ = false;
    trigger_from_.reset();
    nesting_unknown_from_.reset();
    if (!commits) statement_label_ = Ambiguity::kNone;
  }

  // From `begin` up to the current row. An earlier label stands, unless the nesting was misread.
  void label_server_waits(size_t begin, Ambiguity label) {
    for (size_t i = begin; i < index_; ++i) {
      if (!rows_[i].is_wait() || names_[rows_[i].name].is_client_wait) continue;
      if (labels_[i] == Ambiguity::kNone || label == Ambiguity::kA9) labels_[i] = label;
    }
  }

  const NameTable& names_;
  const std::vector<Row>& rows_;
  std::vector<Ambiguity> labels_;
  size_t index_ = 0;

  StatementTracker statements_;
  const Row* previous_marker_ = nullptr;
  size_t after_previous_marker_ = 0;
  std::optional<RecordKind> left_fence_;
  size_t stretch_begin_ = 0;
  const Row* opener_ = nullptr;  // Of the newest statement, if that is in this stretch.
  Ambiguity statement_label_ = Ambiguity::kNone;    // For the rest of that statement's waits.
  std::optional<size_t> trigger_from_;              // Its start, if it could be a deferred trigger.
  std::optional<size_t> nesting_unknown_from_ = 0;  // A start or a gap with no fence since.
  bool awaits_execution_ = false;                   // The last outer marker was a QueryStart.
  bool parses_queued_ = false;                      // So was the one before it.
  bool commit_owed_ = false;
};

// Keeps the labels that the rule's answer makes relevant.
class AmbiguousWaitCollector final : public ChargeSink {
 public:
  AmbiguousWaitCollector(const NameTable& names, std::vector<AmbiguousWait>& found)
      : names_(names), found_(found) {}

  void charge(const BackendTrace& backend, const Row& wait, const Account& account) override {
    if (&backend != labelled_) {
      labelled_ = &backend;
      labels_ = PatternScan(names_, backend.rows).run();
      has_markers_ = !std::all_of(backend.rows.begin(), backend.rows.end(),
                                  [](const Row& row) { return row.is_wait(); });
    }
    Ambiguity ambiguity = labels_[&wait - backend.rows.data()];
    if (account.bucket == Bucket::kUnattributed) {
      // A process that runs no statements, such as the WAL writer, has lost no start marker.
      if (!has_markers_) return;
      ambiguity = Ambiguity::kA11;
    } else if (account.bucket != Bucket::kStatement && ambiguity != Ambiguity::kA5) {
      return;
    }
    if (ambiguity == Ambiguity::kNone) return;
    found_.push_back({.wait = &wait,
                      .account_seq = account.seq,
                      .pid = account.pid,
                      .name = wait.name,
                      .bucket = account.bucket,
                      .phase = account.phase,
                      .ambiguity = ambiguity});
  }

 private:
  const NameTable& names_;
  std::vector<AmbiguousWait>& found_;
  const BackendTrace* labelled_ = nullptr;
  std::vector<Ambiguity> labels_;
  bool has_markers_ = false;
};

constexpr auto kChargeKey = [](const AmbiguousWait& found) {
  return std::tuple(found.pid, found.account_seq, found.bucket, found.phase, found.name);
};

}  // namespace

std::string_view ambiguity_name(Ambiguity ambiguity) {
  return kAmbiguityTexts.at(static_cast<size_t>(ambiguity)).name;
}

std::string_view ambiguity_summary(Ambiguity ambiguity) {
  return kAmbiguityTexts.at(static_cast<size_t>(ambiguity)).summary;
}

AmbiguousPatterns::AmbiguousPatterns(const Trace& trace) {
  AmbiguousWaitCollector collector(trace.names, waits_);
  attribute_by_reference_rule(trace, collector);
  for (const AmbiguousWait& found : waits_) {
    Sum& sum = sums_.at(static_cast<size_t>(found.ambiguity));
    const int64_t duration_ns = found.wait->duration_ns();
    if (sum.calls++ == 0 || duration_ns > sum.longest.wait->duration_ns()) sum.longest = found;
    sum.total_ns += duration_ns;
    if (found.bucket == Bucket::kStatement) sum.statement_ns += duration_ns;
  }
  std::sort(waits_.begin(), waits_.end(), [](const AmbiguousWait& a, const AmbiguousWait& b) {
    return kChargeKey(a) < kChargeKey(b);
  });
}

std::span<const AmbiguousWait> AmbiguousPatterns::waits_of(const Account& account,
                                                           NameId name) const {
  const std::tuple key(account.pid, account.seq, account.bucket, account.phase, name);
  const auto first = std::partition_point(
      waits_.begin(), waits_.end(), [&](const AmbiguousWait& it) { return kChargeKey(it) < key; });
  const auto last = std::partition_point(
      first, waits_.end(), [&](const AmbiguousWait& it) { return !(key < kChargeKey(it)); });
  return std::span(waits_).subspan(first - waits_.begin(), last - first);
}

}  // namespace waitlab
