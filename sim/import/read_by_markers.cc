// The reference patch's markers show no message. So this assumes messages that would write the
// same markers, with each wait between the same two of them.
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "hooks/attribute/markers.h"
#include "sim/import/story_writer.h"

namespace waitlab::sim::import {
namespace {

class MarkerReader {
 public:
  MarkerReader(const NameTable& names, std::span<const Row> rows, Assumptions& assumptions)
      : out_(names, rows, assumptions) {}

  Story read() && {
    const std::span<const Row> rows = out_.rows;
    find_lingering_executors();
    // A ring that has wrapped begins inside some statement.
    const auto can_begin = [](const Row& it) {
      return is_fence(it) || (is_start_marker(it) && it.depth == 0);
    };
    out_.at = std::ranges::find_if(rows, can_begin) - rows.begin();
    if (out_.at < rows.size() && ends_transaction(rows[out_.at])) ++out_.at;
    if (out_.at < rows.size() && !is_start_marker(rows[out_.at])) {
      while (out_.at < rows.size() && rows[out_.at].is_wait() && !out_.is_pause(rows[out_.at]))
        ++out_.at;
    }
    out_.story.first_row = out_.at;
    while (out_.at < rows.size()) take(rows[out_.at++]);
    settle_held();
    out_.end_transaction(StoryWriter::Ending::kNone);
    out_.story.end_row = rows.size();
    out_.assumptions.insert(
        "The trace shows no messages. A statement that runs straight after its analysis is a "
        "Query, any other is bound and executed, and a commit with no statement is a Sync.");
    out_.assumptions.insert("A wait before a statement's first marker is that statement's.");
    return std::move(out_.story);
  }

 private:
  // A portal's SELECT keeps its executor until a later message. Any other statement ends its own.
  void find_lingering_executors() {
    StatementTracker statements;
    const Row* start = nullptr;
    for (const Row& row : out_.rows) {
      const bool is_outer = is_reference_marker(row.kind) && statements.is_outer(row);
      if (!row.is_wait()) statements.take(row);
      if (!is_outer && !out_.is_pause(row)) continue;
      if (start != nullptr && row.kind != RecordKind::kExecEnd &&
          row.kind != RecordKind::kTxnAbort) {
        lingering_.insert(start->value);
      }
      start = row.kind == RecordKind::kExecStart ? &row : nullptr;
    }
  }

  void take(const Row& row) {
    if (out_.is_pause(row)) {
      settle_held();
      newest_ = kNobody;
      return out_.add_pause(row);
    }
    if (row.is_wait()) return out_.held.push_back(&row);
    // Whatever is nested in no statement, as in the planner, is left to its waits.
    if (row.depth != 0) return;
    switch (row.kind) {
      case RecordKind::kQueryStart: return analyze(row);
      case RecordKind::kExecStart:
      case RecordKind::kUtilityStart: return start(row);
      case RecordKind::kExecEnd: return end_executor(row);
      case RecordKind::kTxnCommit: return commit();
      case RecordKind::kTxnAbort: return abort();
      default: return;
    }
  }

  // The analysed statement does not run yet, so it came in a Parse.
  void settle_analysis() {
    if (analyzed_ == kNobody) return;
    out_.parse(analyzed_);
    parsed_[out_[analyzed_].query_id] = analyzed_;
    analyzed_ = kNobody;
  }

  // Before a pause, so that no later marker can name these.
  void settle_held() {
    if (analyzed_ != kNobody) out_.give_held(analyzed_, Stage::kParse);
    settle_analysis();
    if (out_.held.empty()) return;
    if (newest_ == kNobody && !out_.open_portals.empty())
      out_.execute(newest_ = out_.open_portals.back());
    if (newest_ != kNobody) return out_.give_held(newest_, Stage::kExecute);
    // Outside a transaction a catch-up would commit one of its own, and so take these from the
    // statement that comes next.
    const Row* after = out_.held.back() + 1;
    if (!out_.is_in_transaction() && after != out_.rows.data() + out_.rows.size() &&
        out_.is_pause(*after)) {
      return out_.describe_with_held();
    }
    for (const Row* wait : std::exchange(out_.held, {})) out_.add_interrupt(*wait);
  }

  void analyze(const Row& marker) {
    settle_analysis();
    analyzed_ = out_.add_occurrence(marker.value);
    out_.give_held(analyzed_, Stage::kParse);
    newest_ = kNobody;
  }

  // Whether the executor that has just started ends, or fails, before anything else happens.
  [[nodiscard]] bool runs_whole() const {
    for (const Row& row : out_.rows.subspan(out_.at)) {
      if (out_.is_pause(row)) return false;
      if (!is_reference_marker(row.kind) || row.depth != 0) continue;
      return row.kind == RecordKind::kExecEnd || row.kind == RecordKind::kTxnAbort;
    }
    return false;
  }

  void start(const Row& marker) {
    const bool is_utility = marker.kind == RecordKind::kUtilityStart;
    // pg_stat_statements takes a utility command's id away once it is analysed.
    const bool follows_analysis =
        analyzed_ != kNobody &&
        (out_[analyzed_].query_id == marker.value || (is_utility && marker.value == 0));
    const bool is_whole = is_utility || runs_whole();
    if (follows_analysis && is_whole) {
      newest_ = std::exchange(analyzed_, kNobody);
      if (is_utility) out_[newest_].kind = StatementKind::kUtility;
      out_.give_held(newest_, is_utility ? Stage::kExecute : Stage::kPlan);
      out_.query(newest_);
    } else {
      settle_analysis();
      const auto parse = parsed_.extract(marker.value);
      newest_ = parse ? parse.mapped() : out_.add_occurrence(marker.value);
      const bool lingers = !is_whole || lingering_.contains(marker.value);
      out_[newest_].kind = is_utility ? StatementKind::kUtility
                           : lingers  ? StatementKind::kSelect
                                      : StatementKind::kUpdate;
      out_.give_held(newest_, Stage::kBind);
      out_.bind(newest_);
      out_.execute(newest_);
    }
    has_ended_ = out_.read_statement(newest_, marker);
    if (has_ended_) out_.shut_down(newest_);
  }

  void end_executor(const Row& marker) {
    const auto portal = std::ranges::find(out_.open_portals, marker.value,
                                          [&](uint32_t it) { return out_[it].query_id; });
    if (portal == out_.open_portals.end()) return;  // An SQL cursor's.
    settle_analysis();
    out_.give_held(*portal, Stage::kCleanup);
    out_.shut_down(*portal);
    newest_ = kNobody;
  }

  void commit() {
    settle_analysis();
    uint32_t payer = out_.payer();
    if (payer == kNobody && (!out_.held.empty() || has_waits_before_pause())) {
      payer = out_.add_occurrence(0);
      out_.call_function(payer);
    }
    if (payer != kNobody) out_.give_held(payer, Stage::kCommit);
    while (payer != kNobody && has_waits_before_pause()) {
      out_.add_wait(payer, Stage::kAfterCommit, out_.rows[out_.at++]);
    }
    out_.end_transaction(StoryWriter::Ending::kCommit);
    newest_ = kNobody;
  }

  [[nodiscard]] bool has_waits_before_pause() const {
    if (out_.at == out_.rows.size()) return false;
    const Row& row = out_.rows[out_.at];
    const RecordKind next = out_.next_marker(out_.at, /*stops_at_pause=*/true);
    return row.is_wait() && !out_.is_pause(row) &&
           (next == RecordKind::kIdle || next == RecordKind::kOtherMarker);
  }

  void abort() {
    auto ending = StoryWriter::Ending::kFailure;
    if (newest_ != kNobody && (!has_ended_ || !is_planned(out_[newest_].kind))) {
      out_.give_held(newest_, Stage::kAbort);
      has_ended_ ? void(ending = StoryWriter::Ending::kFailureOrRollback)
                 : out_.fail(newest_, Stage::kExecute);
    } else {
      const Stage stage = analyzed_ != kNobody ? Stage::kPlan : Stage::kParse;
      const uint32_t failing = analyzed_ != kNobody ? analyzed_ : out_.add_occurrence(0);
      out_.give_held(failing, stage);
      out_.fail(failing, stage);
      out_.query(failing);
    }
    out_.end_transaction(ending);
    analyzed_ = newest_ = kNobody;
  }

  StoryWriter out_;
  absl::flat_hash_set<int64_t> lingering_;         // Query ids.
  absl::flat_hash_map<int64_t, uint32_t> parsed_;  // Those that have not run, by query id.
  uint32_t analyzed_ = kNobody;                    // It may yet turn out to be a Query.
  uint32_t newest_ = kNobody;  // The one that ran, if nothing has happened since.
  bool has_ended_ = false;     // Its end marker came.
};

}  // namespace

Story read_by_markers(const NameTable& names, std::span<const Row> rows, Assumptions& assumptions) {
  return MarkerReader(names, rows, assumptions).read();
}

}  // namespace waitlab::sim::import
