// Our recorder's markers end each message, and each record says what it is part of.
#include <absl/container/flat_hash_map.h>

#include "hooks/attribute/markers.h"
#include "sim/import/story_writer.h"

namespace waitlab::sim::import {
namespace {

bool is_between_messages(const Row& row) {
  return row.scope >= Scope::kBackground && row.scope <= Scope::kIdleInTransaction;
}

class ScopeReader {
 public:
  ScopeReader(const NameTable& names, std::span<const Row> rows, Assumptions& assumptions)
      : out_(names, rows, assumptions) {}

  Story read() && {
    const std::span<const Row> rows = out_.rows;
    out_.story.first_row = out_.at = first_whole_message();
    if (begins_inside_transaction()) {
      out_.assumptions.insert("A backend that is first seen inside a transaction begins one.");
      out_.query(out_.add_occurrence(0, StatementKind::kUtility));
    }
    while (out_.at < rows.size() && rows[out_.at].kind != RecordKind::kSessionEnd)
      take(rows[out_.at++]);
    if (out_.at == rows.size()) finish_last_message();
    out_.story.end_row = out_.held.empty() ? out_.at : out_.held[0] - rows.data();
    out_.end_transaction(StoryWriter::Ending::kNone);
    return std::move(out_.story);
  }

 private:
  [[nodiscard]] size_t first_whole_message() const {
    for (size_t row = 0; row < out_.rows.size(); ++row) {
      const Row& it = out_.rows[row];
      if (it.scope == Scope::kBackground) continue;
      if (is_between_messages(it) || it.scope == Scope::kParse) return row;
      if (is_boundary(it.kind) && !begins_commit(row + 1)) return row + 1;
    }
    return out_.rows.size();
  }

  // A Sync's commit belongs to the Execute before it.
  [[nodiscard]] bool begins_commit(size_t row) const {
    while (row < out_.rows.size() && out_.rows[row].kind == RecordKind::kExecEnd) ++row;
    return row < out_.rows.size() && out_.rows[row].scope == Scope::kCommit;
  }

  // Whether the backend is idle in a transaction that no statement of the trace can have opened.
  [[nodiscard]] bool begins_inside_transaction() const {
    bool has_run = false;
    bool was_idle = false;
    for (const Row& row : out_.rows.subspan(out_.at)) {
      // Any that ends with no marker had failed already, which a BEGIN would not play.
      if (row.scope == Scope::kIdle) return false;
      const bool may_be_begin = row.kind == RecordKind::kUtilityStart && !has_run && !was_idle;
      if (may_be_begin || ends_transaction(row)) break;
      has_run |= row.kind == RecordKind::kExecStart;
      was_idle |= row.scope == Scope::kIdleInTransaction;
    }
    return was_idle;
  }

  // The trace may stop inside a message, as it does where a request is stuck.
  void finish_last_message() {
    if (!out_.held.empty() && analysis_.marker != nullptr) {
      out_.query(analysed_statement());
    } else if (!out_.held.empty()) {
      parse(0);
    }
    if (!ending_.empty()) end_transaction(/*commits=*/!has_failed_);
  }

  void take(const Row& row) {
    if (out_.is_pause(row)) return out_.add_pause(row);
    if (is_between_messages(row)) return row.is_wait() ? out_.add_interrupt(row) : void();
    if (row.is_wait()) return take_wait(row);
    if (is_boundary(row.kind)) return end_message(row);
    if (ends_transaction(row)) return end_transaction(row.kind == RecordKind::kTxnCommit);
    const bool is_in_request =
        row.depth == 0 && (row.scope == Scope::kParse || row.scope == Scope::kPlan);
    if (row.kind == RecordKind::kQueryStart && is_in_request) analysis_ = {&row, out_.held.size()};
    if (row.kind == RecordKind::kExecStart && is_in_request)
      executor_start_ = {&row, out_.held.size()};
    if (row.kind == RecordKind::kExecEnd && row.depth == 0 && portals_.contains(row.link)) {
      out_.shut_down(portals_.at(row.link));
    }
    if (row.kind == RecordKind::kExecStart || row.kind == RecordKind::kUtilityStart ||
        row.kind == RecordKind::kCursorStart) {
      start(row);
    }
  }

  // Whether the current message is an Execute of the portal that this row links to.
  bool is_of_execute(const Row& row) {
    next_boundary_ = std::max(next_boundary_, out_.at - 1);
    while (next_boundary_ < out_.rows.size() && !is_boundary(out_.rows[next_boundary_].kind))
      ++next_boundary_;
    if (next_boundary_ == out_.rows.size()) return true;
    const Row& boundary = out_.rows[next_boundary_];
    return boundary.scope == Scope::kExecute && boundary.link == row.link;
  }

  void take_wait(const Row& wait) {
    if (wait.scope == Scope::kExecute && is_of_execute(wait)) {
      out_.add_wait(running(wait, StatementKind::kSelect), Stage::kExecute, wait);
    } else if (wait.scope != Scope::kCommit && portals_.contains(wait.link)) {
      out_.add_wait(portals_.at(wait.link), Stage::kCleanup, wait);
    } else if (wait.scope == Scope::kCommit || has_failed_) {
      ending_.push_back(&wait);
    } else {
      out_.held.push_back(&wait);
    }
  }

  // The execution of the current message, which begins with this row if it has not yet.
  uint32_t running(const Row& row, StatementKind kind) {
    if (running_ != kNobody) return running_;
    if (!portals_.contains(row.link)) out_.bind(portals_[row.link] = out_.add_occurrence(0, kind));
    running_ = portals_.at(row.link);
    if (out_[running_].kind != StatementKind::kSelect && kind != StatementKind::kSelect)
      out_[running_].kind = kind;
    out_.give_held(running_, Stage::kExecute);
    out_.execute(running_);
    return running_;
  }

  void start(const Row& marker) {
    const bool is_utility = marker.kind == RecordKind::kUtilityStart;
    if (marker.scope == Scope::kCommit && marker.depth == 0) return fire_trigger(marker);
    if (marker.scope != Scope::kExecute) return;
    if (marker.link == marker.seq) {
      running_ = out_.add_occurrence(marker.value,
                                     is_utility ? StatementKind::kUtility : StatementKind::kSelect);
      out_.give_held(running_, Stage::kParse,
                     analysis_.marker != nullptr ? analysis_.held_count : SIZE_MAX);
      out_.give_held(running_, is_utility ? Stage::kParse : Stage::kPlan);
      out_.query(running_);
    } else if (!is_of_execute(marker)) {
      return;
    } else if (marker.depth != 0 || running_ != kNobody) {
      return out_.read_nested(running(marker, StatementKind::kSelect), Stage::kExecute, marker);
    } else {
      running(marker, is_utility ? StatementKind::kUtility : StatementKind::kUpdate);
      out_[running_].query_id = marker.value;
    }
    out_.read_statement(running_, marker);
  }

  void fire_trigger(const Row& marker) {
    const uint32_t cause = out_.last_that_can_defer();
    if (cause == kNobody) return;
    for (const Row* wait : std::exchange(ending_, {}))
      out_.add_wait(cause, Stage::kDeferred, *wait);
    out_.read_nested(cause, Stage::kDeferred, marker);
  }

  void end_message(const Row& boundary) {
    if (boundary.kind == RecordKind::kParseComplete) {
      parses_[boundary.seq] = parse(boundary.value);
    } else if (boundary.kind == RecordKind::kBindComplete) {
      portals_[boundary.seq] = bind(boundary.link, 0);
    } else if (boundary.kind == RecordKind::kErrorResponse) {
      fail(boundary);
    } else if (boundary.scope == Scope::kExecute &&
               (running_ != kNobody || is_resumable(boundary))) {
      out_[running(boundary, StatementKind::kSelect)].query_id = boundary.value;
    } else if (!out_.held.empty()) {
      parse(0);  // A Describe, say. It is a message that executes nothing, as this is.
    }
    running_ = kNobody;
    analysis_ = executor_start_ = {};
  }

  bool is_resumable(const Row& boundary) {
    return portals_.contains(boundary.link) &&
           out_[portals_.at(boundary.link)].kind == StatementKind::kSelect;
  }

  uint32_t parse(int64_t query_id) {
    const uint32_t parsed = out_.add_occurrence(query_id);
    out_.give_held(parsed, Stage::kParse);
    out_.parse(parsed);
    return parsed;
  }

  uint32_t bind(int64_t parse_seq, int64_t query_id) {
    const auto parsed = parses_.extract(parse_seq);
    const uint32_t bound = parsed ? parsed.mapped() : out_.add_occurrence(query_id);
    const Row* start = executor_start_.marker;
    out_[bound].kind = start != nullptr ? StatementKind::kSelect : StatementKind::kUpdate;
    if (start != nullptr) out_[bound].query_id = start->value;
    out_.give_held(bound, Stage::kBind, start != nullptr ? executor_start_.held_count : SIZE_MAX);
    out_.give_held(bound, Stage::kStart);
    out_.bind(bound);
    return bound;
  }

  // One that got no further than its planning.
  uint32_t analysed_statement() {
    const uint32_t planned = out_.add_occurrence(analysis_.marker->value);
    out_.give_held(planned, Stage::kParse, analysis_.held_count);
    out_.give_held(planned, Stage::kPlan);
    return planned;
  }

  void fail(const Row& error) {
    const bool aborts = out_.next_marker(out_.at, /*stops_at_pause=*/true) == RecordKind::kTxnAbort;
    if (error.scope == Scope::kExecute) running(error, StatementKind::kSelect);
    // In a failed block every message fails, and leaves nothing else in the trace.
    const bool has_traces =
        running_ != kNobody || analysis_.marker != nullptr || !out_.held.empty();
    if (!aborts && (!has_traces || !out_.assume_savepoint()))
      return out_.held.empty() ? void() : void(parse(0));
    has_failed_ = aborts;
    if (error.scope == Scope::kCommit && out_.last_that_can_defer() != kNobody) {
      out_.fail(out_.last_that_can_defer(), Stage::kDeferred);
    } else if (running_ != kNobody) {
      out_.fail(running_, Stage::kExecute);
    } else if (error.value != 0) {
      out_.fail(bind(kNoLink, error.value),
                executor_start_.marker != nullptr ? Stage::kStart : Stage::kBind);
    } else if (analysis_.marker != nullptr) {
      const uint32_t planned = analysed_statement();
      out_.fail(planned, Stage::kPlan);
      out_.query(planned);
    } else {
      out_.fail(parse(0), Stage::kParse);
    }
  }

  void end_transaction(bool commits) {
    if (out_.payer() == kNobody && (!ending_.empty() || !out_.held.empty())) parse(0);
    const uint32_t payer = out_.payer();
    for (const Row* wait : std::exchange(ending_, {})) {
      out_.add_wait(payer, commits ? Stage::kCommit : Stage::kAbort, *wait);
    }
    const std::span<const Row> rows = out_.rows;
    for (; payer != kNobody && out_.at < rows.size() && rows[out_.at].is_wait(); ++out_.at) {
      const Row& wait = rows[out_.at];
      if (wait.scope != Scope::kCommit && wait.scope != Scope::kMessage) break;
      out_.add_wait(payer, commits ? Stage::kAfterCommit : Stage::kAbort, wait);
    }
    using enum StoryWriter::Ending;
    out_.end_transaction(commits                             ? kCommit
                         : std::exchange(has_failed_, false) ? kFailure
                                                             : kRollback);
    portals_.clear();
  }

  // A marker of the current message, and how many of the held waits came before it.
  struct Landmark {
    const Row* marker = nullptr;
    size_t held_count = 0;
  };

  StoryWriter out_;
  absl::flat_hash_map<int64_t, uint32_t> parses_;  // These two: by the seq of the marker.
  absl::flat_hash_map<int64_t, uint32_t> portals_;
  std::vector<const Row*> ending_;  // The waits of a commit or an abort that is under way.
  size_t next_boundary_ = 0;
  uint32_t running_ = kNobody;
  Landmark analysis_;
  Landmark executor_start_;
  bool has_failed_ = false;
};

}  // namespace

Story read_by_scopes(const NameTable& names, std::span<const Row> rows, Assumptions& assumptions) {
  return ScopeReader(names, rows, assumptions).read();
}

}  // namespace waitlab::sim::import
