#include "sim/scenario/scenario.h"

#include <algorithm>

#include "sim/scenario/grammar.h"

namespace waitlab::sim {
namespace {

bool has_stage(StatementKind kind, Stage stage) {
  switch (stage) {
    case Stage::kPlan: return is_planned(kind);
    case Stage::kStart:
    case Stage::kCleanup: return is_planned(kind) && kind != StatementKind::kExpression;
    case Stage::kSend:
      return kind == StatementKind::kSelect || kind == StatementKind::kReturning ||
             kind == StatementKind::kFetch || kind == StatementKind::kCopy;
    case Stage::kExecute:
    case Stage::kDeferred: return kind != StatementKind::kExpression;
    default: return true;
  }
}

bool can_run_functions(StatementKind kind, Stage stage) {
  if (stage == Stage::kSend) return kind == StatementKind::kCopy;
  if (controls_transaction(kind)) return false;
  return stage == Stage::kPlan || stage == Stage::kExecute || stage == Stage::kDeferred;
}

}  // namespace

Scenario::Scenario() {
  statements.reserve(2 * size_t{kBuiltInStatementCount});
  for (uint8_t kind = 0; kind < kBuiltInStatementCount; ++kind) {
    statements.push_back(
        {.name = std::string(kStatementKindNames[kind]), .kind = StatementKind{kind}});
  }
}

uint32_t Scenario::worker_slot_count() const {
  uint32_t count = 0;
  for (const Statement& statement : statements) {
    for (const Step& action : statement.actions) {
      if (action.verb == Verb::kParallel) count = std::max(count, action.times);
    }
  }
  return count;
}

std::string Scenario::slot_name(uint32_t slot) const {
  if (slot < actors.size()) return actors[slot].name;
  return "worker" + std::to_string(slot - actors.size() + 1);
}

const char* objection(const Scenario& scenario, const Statement& statement, const Step& action) {
  const StatementKind kind = statement.kind;
  if (kind == StatementKind::kEmpty || kind == StatementKind::kInvalid ||
      !has_stage(kind, action.stage)) {
    return "a statement of this kind has no such stage";
  }
  switch (action.verb) {
    case Verb::kFail:
      return action.stage >= Stage::kAfterCommit ? "it is too late to fail at this stage" : nullptr;
    case Verb::kCall:
    case Verb::kTry:
      if (!can_run_functions(kind, action.stage)) return "no function runs at this stage";
      return can_be_nested(scenario.statements[action.target].kind)
                 ? nullptr
                 : "a function cannot run a statement of that kind";
    case Verb::kCommit:
    case Verb::kRollback:
      return action.stage == Stage::kExecute &&
                     (kind == StatementKind::kCall || kind == StatementKind::kDo)
                 ? nullptr
                 : "only a call or a do can end a transaction, as it executes";
    case Verb::kParallel:
      if (action.times > kWorkersMax) return "there are at most 4 workers";
      return action.stage == Stage::kExecute && kind == StatementKind::kSelect &&
                     scenario.statements[action.target].kind == StatementKind::kSelect
                 ? nullptr
                 : "only a select has workers, as it executes, and they run a select";
    case Verb::kTruncate:
      return action.stage == Stage::kExecute && kind == StatementKind::kVacuum &&
                     !statement.table.empty()
                 ? nullptr
                 : "only a vacuum on a table truncates, as it executes";
    case Verb::kLockRow:
    case Verb::kCapture:
      return action.stage == Stage::kExecute ? nullptr : "this happens only at the execute stage";
    default: return nullptr;
  }
}

}  // namespace waitlab::sim
