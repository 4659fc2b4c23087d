#include "sim/import/story_writer.h"

#include <utility>

#include "hooks/attribute/markers.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim::import {

bool StoryWriter::is_pause(const Row& row) const {
  return row.is_wait() && is_client_read(names_[row.name]);
}

RecordKind StoryWriter::next_marker(size_t from, bool stops_at_pause) const {
  for (const Row& row : rows.subspan(from)) {
    if (stops_at_pause && is_pause(row)) return RecordKind::kIdle;
    if (is_reference_marker(row.kind)) return row.kind;
  }
  return RecordKind::kOtherMarker;
}

uint32_t StoryWriter::add_occurrence(int64_t query_id, StatementKind kind) {
  story.occurrences.push_back({query_id, kind});
  return static_cast<uint32_t>(story.occurrences.size() - 1);
}

void StoryWriter::add_wait(uint32_t occurrence, Stage stage, const Row& wait) {
  Occurrence& it = (*this)[occurrence];
  if (it.ends_transactions && stage >= Stage::kDeferred) stage = Stage::kExecute;
  if (stage == Stage::kExecute && it.batch_count > (it.kind == StatementKind::kCopy ? 0 : 1))
    stage = Stage::kSend;
  const uint32_t visit = stage == Stage::kSend     ? it.batch_count
                         : stage >= Stage::kCommit ? transaction_
                                                   : 0;
  it.items.push_back({Item::Kind::kWait, stage, visit, wait.name, wait.value});
}

void StoryWriter::give_held(uint32_t occurrence, Stage stage, size_t count) {
  count = std::min(count, held.size());
  for (size_t i = 0; i < count; ++i) add_wait(occurrence, stage, *held[i]);
  held.erase(held.begin(), held.begin() + static_cast<ptrdiff_t>(count));
}

bool StoryWriter::read_inside(uint32_t occurrence, const Row& start, uint32_t nesting) {
  const bool is_utility = start.kind == RecordKind::kUtilityStart;
  const int64_t inner_depth = int64_t{start.depth} + (is_utility ? 0 : 1);
  while (at < rows.size()) {
    const Row& row = rows[at];
    if (is_pause(row) || is_fence(row) || is_boundary(row.kind)) return false;
    const bool is_inner_end =
        row.kind == RecordKind::kTxnCommit || row.kind == RecordKind::kTxnAbort;
    if (row.kind == RecordKind::kUtilityEnd) return is_utility && (++at, true);
    if (row.kind == RecordKind::kExecEnd && !is_utility && row.depth == start.depth &&
        row.value == start.value) {
      return ++at, true;
    }
    if (is_reference_marker(row.kind) && (is_inner_end ? !is_utility : row.depth < inner_depth)) {
      return false;
    }
    ++at;
    if (row.is_wait()) add_wait(occurrence, Stage::kExecute, row);
    // The model lets only the first statement of a transaction end it.
    if (is_inner_end && start.depth == 0 && executed_.size() == 1 &&
        !is_planned((*this)[executed_[0]].kind)) {
      const bool commits = row.kind == RecordKind::kTxnCommit;
      Occurrence& it = (*this)[occurrence];
      it.items.push_back({commits ? Item::Kind::kCommit : Item::Kind::kRollback});
      it.kind = StatementKind::kCall;
      it.ends_transactions = true;
      assumptions.insert(
          "A command that commits inside is a call, and does its last commit's waits as it "
          "executes.");
    }
    if (row.kind == RecordKind::kExecStart || row.kind == RecordKind::kUtilityStart) {
      read_nested(occurrence, Stage::kExecute, row, nesting);
    }
  }
  return false;
}

void StoryWriter::read_nested(uint32_t caller, Stage stage, const Row& start, uint32_t nesting) {
  if (nesting == kNestingMax) {
    assumptions.insert("The waits of statements nested over 16 deep are their callers'.");
    return;
  }
  const bool is_utility = start.kind == RecordKind::kUtilityStart;
  const uint32_t inner =
      add_occurrence(start.value, is_utility ? StatementKind::kUtility : StatementKind::kSelect);
  (*this)[inner].is_nested = true;
  const bool has_ended = read_inside(inner, start, nesting + 1);
  // DECLARE leaves its executor open too.
  if (!has_ended && (*this)[inner].items.empty()) return;
  if (!has_ended) fail(inner, Stage::kExecute);
  Occurrence& outer = (*this)[caller];
  outer.items.push_back({has_ended ? Item::Kind::kCall : Item::Kind::kTry, stage, 0, inner});
  if (!(*this)[inner].ends_transactions || outer.kind != StatementKind::kUtility) return;
  outer.kind = StatementKind::kCall;
  outer.ends_transactions = true;
}

void StoryWriter::add_scene(Scene::Kind kind, uint32_t occurrence) {
  story.scenes.push_back({.kind = kind, .occurrence = occurrence, .transaction = transaction_});
}

void StoryWriter::add_pause(const Row& wait) {
  story.scenes.push_back({.kind = Scene::Kind::kPause, .duration_ns = wait.value});
}

void StoryWriter::add_interrupt(const Row& wait) {
  assumptions.insert("A wait between requests is a catch-up, with a pause before and after it.");
  story.scenes.push_back({Scene::Kind::kInterrupt, kNobody, wait.name, wait.value});
}

void StoryWriter::describe_with_held() {
  assumptions.insert("A wait between two pauses, outside a transaction, is a Describe's.");
  const uint32_t described = add_occurrence(0);
  give_held(described, Stage::kBind);
  add_scene(Scene::Kind::kDescribe, described);
}

void StoryWriter::parse(uint32_t occurrence) {
  (*this)[occurrence].has_own_parse = true;
  last_touched_ = occurrence;
  add_scene(Scene::Kind::kParse, occurrence);
}

void StoryWriter::name_open_portals() {
  // Each earlier one was named when this was bound.
  if (!open_portals.empty()) (*this)[open_portals.back()].has_named_portal = true;
}

void StoryWriter::bind(uint32_t occurrence) {
  name_open_portals();
  open_portals.push_back(occurrence);
  last_touched_ = occurrence;
  add_scene(Scene::Kind::kBind, occurrence);
}

void StoryWriter::query(uint32_t occurrence) {
  name_open_portals();
  (*this)[occurrence].is_simple = true;
  add_scene(Scene::Kind::kQuery, occurrence);
  note_execution(occurrence);
}

void StoryWriter::call_function(uint32_t occurrence) {
  last_touched_ = occurrence;
  add_scene(Scene::Kind::kFunctionCall, occurrence);
}

void StoryWriter::execute(uint32_t occurrence) {
  add_scene(Scene::Kind::kExecute, occurrence);
  if ((*this)[occurrence].kind == StatementKind::kSelect) {
    ++(*this)[occurrence].batch_count;
  } else {
    std::erase(open_portals, occurrence);
  }
  note_execution(occurrence);
}

void StoryWriter::note_execution(uint32_t occurrence) {
  last_touched_ = occurrence;
  executed_.push_back(occurrence);
}

bool StoryWriter::read_statement(uint32_t occurrence, const Row& start) {
  const bool has_ended = read_inside(occurrence, start);
  if (start.kind != RecordKind::kUtilityStart) return has_ended;
  if (!has_ended && at < rows.size() && is_pause(rows[at])) return read_copy(occurrence);
  if (!is_bare_command(occurrence)) return has_ended;
  if (std::exchange(owes_rollback_to_, false))
    (*this)[occurrence].kind = StatementKind::kRollbackTo;
  if (std::exchange(owes_rollback_, false)) {
    (*this)[occurrence].kind = StatementKind::kRollback;
    if (!(*this)[occurrence].is_simple) add_scene(Scene::Kind::kSync);
    add_scene(Scene::Kind::kLeaveFailedBlock);
    transaction_start_ = story.scenes.size();
    executed_.clear();
    last_touched_ = kNobody;
  }
  return has_ended;
}

bool StoryWriter::read_copy(uint32_t occurrence) {
  (*this)[occurrence].kind = StatementKind::kCopy;
  bool has_data = false;
  for (; at < rows.size() && rows[at].kind != RecordKind::kUtilityEnd && !is_fence(rows[at]);
       ++at) {
    if (!rows[at].is_wait()) continue;
    // Each read gets a CopyData of its own, and the waits that follow are for that.
    if (is_pause(rows[at])) {
      add_pause(rows[at]);
      add_scene(Scene::Kind::kCopyData, occurrence);
      ++(*this)[occurrence].batch_count;
      has_data = true;
    } else if (has_data) {
      add_wait(occurrence, Stage::kSend, rows[at]);
    }
  }
  add_scene(Scene::Kind::kCopyDone, occurrence);
  return at < rows.size() && rows[at].kind == RecordKind::kUtilityEnd && (++at, true);
}

void StoryWriter::shut_down(uint32_t occurrence) {
  if (std::erase(open_portals, occurrence) != 0) add_scene(Scene::Kind::kShutDown, occurrence);
}

void StoryWriter::fail(uint32_t occurrence, Stage stage) {
  Occurrence& it = (*this)[occurrence];
  if (it.kind == StatementKind::kCopy && story.scenes.back().kind == Scene::Kind::kCopyDone) {
    story.scenes.back().kind = Scene::Kind::kCopyFail;
  } else if (!it.items.empty() && it.items.back().kind == Item::Kind::kTry) {
    it.items.back().kind = Item::Kind::kCall;  // Nothing caught that error after all.
  } else {
    it.items.push_back({Item::Kind::kFail, stage});
  }
  assumptions.insert("Every error is P0001: a trace has no SQLSTATE.");
}

bool StoryWriter::is_bare_command(uint32_t occurrence) const {
  const Occurrence& it = story.occurrences[occurrence];
  return (it.kind == StatementKind::kUtility || it.kind == StatementKind::kRollbackTo) &&
         std::ranges::all_of(it.items,
                             [](const Item& item) { return item.kind == Item::Kind::kWait; });
}

bool StoryWriter::assume_savepoint() {
  for (size_t i = executed_.size(); !has_savepoint_ && i > 1 && is_bare_command(executed_[0]);
       --i) {
    has_savepoint_ = is_bare_command(executed_[i - 1]);
    if (has_savepoint_) (*this)[executed_[i - 1]].kind = StatementKind::kSavepoint;
  }
  assumptions.insert(
      has_savepoint_
          ? "An error that aborts no transaction lies between a SAVEPOINT and a ROLLBACK TO."
          : "An error under a savepoint whose SAVEPOINT is not in the trace is left out.");
  owes_rollback_to_ = has_savepoint_;
  return has_savepoint_;
}

uint32_t StoryWriter::payer() const { return executed_.empty() ? last_touched_ : executed_.back(); }

uint32_t StoryWriter::last_that_can_defer() const {
  for (size_t i = executed_.size(); i-- > 0;) {
    const Occurrence& it = story.occurrences[executed_[i]];
    if (is_planned(it.kind) || i == 0) return it.ends_transactions ? kNobody : executed_[i];
  }
  return kNobody;
}

// The ROLLBACK of a failed block is a command that neither opens a transaction nor ends one.
bool StoryWriter::is_followed_by_rollback() const {
  for (size_t row = at; row < rows.size(); ++row) {
    const RecordKind kind = rows[row].kind;
    // Our recorder says outright that the block goes on, so the ROLLBACK need never come.
    if (kind == RecordKind::kIdle && rows[row].scope == Scope::kIdleInTransaction) return true;
    if (kind == RecordKind::kUtilityStart) {
      if (row + 1 == rows.size() || rows[row + 1].kind != RecordKind::kUtilityEnd) return false;
      const RecordKind next = next_marker(row + 2, /*stops_at_pause=*/false);
      return next != RecordKind::kTxnCommit && next != RecordKind::kTxnAbort &&
             next != RecordKind::kIdleInTransaction;
    }
    if (is_reference_marker(kind) && kind != RecordKind::kQueryStart && kind != RecordKind::kIdle) {
      return false;
    }
  }
  return false;
}

bool StoryWriter::settle_block(Ending ending) {
  const uint32_t last = executed_.empty() ? kNobody : executed_.back();
  const bool has_begin = last != kNobody && is_bare_command(executed_[0]);
  const bool has_end = executed_.size() > 1 && is_bare_command(last);
  const bool has_failed_since_begin =
      ending == Ending::kFailure || (ending == Ending::kFailureOrRollback && executed_.size() > 1);
  owes_rollback_ = has_begin && has_failed_since_begin && is_followed_by_rollback();
  const bool is_block = has_begin && (owes_rollback_ || ending == Ending::kNone ||
                                      (has_end && ending != Ending::kFailure));
  if (ending == Ending::kFailureOrRollback && (owes_rollback_ || !is_block)) {
    fail(last, Stage::kExecute);
  } else if (ending == Ending::kRollback && last != kNobody && is_bare_command(last)) {
    (*this)[last].kind = StatementKind::kRollback;
  } else if (is_block && ending != Ending::kNone && !owes_rollback_) {
    (*this)[last].kind =
        ending == Ending::kCommit ? StatementKind::kCommit : StatementKind::kRollback;
  }
  if (!is_block) return false;
  (*this)[executed_[0]].kind = StatementKind::kBegin;
  assumptions.insert(
      "A utility command that opens a transaction is BEGIN, and one that ends it is COMMIT or "
      "ROLLBACK.");
  return true;
}

void StoryWriter::end_transaction(Ending ending) {
  if (ending == Ending::kCommit) {
    while (!open_portals.empty()) shut_down(open_portals.front());
  }
  const bool is_block = settle_block(ending);
  const auto start = story.scenes.begin() + static_cast<ptrdiff_t>(transaction_start_);
  const std::vector<Scene> scenes(start, story.scenes.end());
  story.scenes.erase(start, story.scenes.end());
  is_block ? write_block(scenes) : write_implicit(scenes, ending);
  if (ending != Ending::kNone) {
    add_scene(ending == Ending::kCommit ? Scene::Kind::kCommit : Scene::Kind::kAbort, payer());
  }
  transaction_start_ = story.scenes.size();
  executed_.clear();
  ++transaction_;
  open_portals.clear();
  last_touched_ = kNobody;
  has_savepoint_ = owes_rollback_to_ = false;
}

// Inside a block no marker shows a Sync. Drivers send one after each Execute.
void StoryWriter::write_block(std::span<const Scene> scenes) {
  using enum Scene::Kind;
  bool owes_sync = false;
  const auto sync = [&] {
    if (std::exchange(owes_sync, false)) add_scene(kSync);
  };
  for (const Scene& scene : scenes) {
    const bool is_of_copy =
        scene.occurrence != kNobody && (*this)[scene.occurrence].kind == StatementKind::kCopy;
    const bool is_in_copy = !story.scenes.empty() && story.scenes.back().kind == kCopyData;
    if (scene.kind == kQuery || (scene.kind == kPause && !is_in_copy)) sync();
    story.scenes.push_back(scene);
    if (scene.kind == kParse || scene.kind == kBind) owes_sync = true;
    if (scene.kind == kExecute) owes_sync = !is_of_copy;
    if (scene.kind == kCopyDone || scene.kind == kCopyFail)
      owes_sync = !(*this)[scene.occurrence].is_simple;
    if (scene.kind != kParse && scene.kind != kBind && scene.kind != kShutDown) sync();
  }
  sync();
}

// One Query, if it can be; otherwise extended messages and one Sync.
void StoryWriter::write_implicit(std::span<const Scene> scenes, Ending ending) {
  using enum Scene::Kind;
  const auto is_between = [](const Scene& it) {
    return it.kind == kPause || it.kind == kInterrupt || it.kind == kDescribe;
  };
  const auto first = std::ranges::find_if_not(scenes, is_between);
  story.scenes.insert(story.scenes.end(), scenes.begin(), first);
  scenes = {first, scenes.end()};
  if (scenes.empty()) return ending == Ending::kCommit ? add_scene(kEmptyQuery) : void();

  const bool is_lone =
      scenes[0].kind == kFunctionCall || (executed_.size() == 1 && scenes[0].kind == kQuery &&
                                          (*this)[executed_[0]].kind == StatementKind::kCopy);
  const bool is_one_query =
      (scenes.size() == 1 || executed_.empty() || !(*this)[executed_[0]].ends_transactions) &&
      std::ranges::all_of(scenes, [](const Scene& it) { return it.kind == kQuery; });
  for (const Scene& scene : scenes) {
    if (is_one_query) {
      add_scene(&scene == scenes.data() ? kQuery : kQueryPart, scene.occurrence);
    } else if (scene.kind == kQuery && !is_lone) {
      write_as_extended(scene.occurrence);
    } else {
      story.scenes.push_back(scene);
    }
  }
  if (!is_lone && !is_one_query && ending != Ending::kNone) add_scene(kSync);
}

void StoryWriter::write_as_extended(uint32_t occurrence) {
  Occurrence& it = (*this)[occurrence];
  it.is_simple = false;
  it.has_own_parse = true;
  if (it.kind == StatementKind::kSelect)
    it.kind = StatementKind::kUpdate;  // So that its executor still ends at once.
  Stage reached = Stage::kExecute;
  for (Item& item : it.items) {
    if (item.stage == Stage::kPlan) item.stage = Stage::kBind;
    if (item.kind == Item::Kind::kFail) reached = item.stage;
  }
  add_scene(Scene::Kind::kParse, occurrence);
  if (reached >= Stage::kBind) add_scene(Scene::Kind::kBind, occurrence);
  if (reached >= Stage::kExecute) add_scene(Scene::Kind::kExecute, occurrence);
}

}  // namespace waitlab::sim::import
