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

Scenario::Scenario(const Scenario& other) = default;
Scenario::Scenario(Scenario&& other) noexcept = default;
Scenario& Scenario::operator=(const Scenario& other) = default;
Scenario& Scenario::operator=(Scenario&& other) noexcept = default;
Scenario::~Scenario() = default;

// Spelt out, since clang 14 crashes on the default. The binding fails to compile if one is missing.
bool Scenario::operator==(const Scenario& other) const {
  const auto& [its_settings, its_events, its_statements, its_actors, its_server_settings, its_setup,
               its_checks, its_schedule, its_expectations, its_variants, its_variant_name] = other;
  return std::tie(settings, events, statements, actors, server_settings, setup, checks, schedule,
                  expectations, variants, variant_name) ==
         std::tie(its_settings, its_events, its_statements, its_actors, its_server_settings,
                  its_setup, its_checks, its_schedule, its_expectations, its_variants,
                  its_variant_name);
}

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
    for (const Action& action : statement.actions) {
      if (const auto* it = as<action::Parallel>(action.deed)) count = std::max(count, it->times);
    }
  }
  return count;
}

std::string Scenario::slot_name(uint32_t slot) const {
  if (slot < actors.size()) return actors[slot].name;
  const uint32_t index = slot - static_cast<uint32_t>(actors.size());
  if (index >= kWorkersMax || needs_real_server()) return server_thread_name(index);
  return "worker" + std::to_string(index + 1);
}

std::string server_thread_name(uint32_t index) {
  return index == 0 ? "checker" : index == 1 ? "postmaster" : "server" + std::to_string(index - 1);
}

bool Scenario::needs_real_server() const {
  const auto is_real = [](const ClientStep& step) {
    return is<client::Sql, client::Prepared, client::HangUp, client::Reconnect>(step);
  };
  return !server_settings.empty() || !setup.empty() || !checks.empty() ||
         settings.faults >> kModelFaultCount != 0 ||
         std::ranges::any_of(actors, [&](const Actor& actor) {
           return std::ranges::any_of(actor.client_steps, is_real);
         });
}

int64_t Scenario::query_id_of(const Statement& statement) const {
  if (settings.query_ids == 0) return 0;
  if (statement.query_id) return *statement.query_id;
  Digest digest;
  for (const char letter : statement.name) digest.add(static_cast<unsigned char>(letter));
  return static_cast<int64_t>(digest.value() | 1);
}

uint32_t Action::target() const {
  const uint32_t* statement = fields_of(deed).statement;
  return statement != nullptr ? *statement : kNobody;
}

const char* obstacle_to_causal_order(const Scenario& scenario) {
  if (scenario.is_workload()) return "a workload cannot be proved, or run in causal order";
  if (scenario.needs_real_server()) return "a real server cannot be proved, or run in causal order";
  if (std::ranges::count(scenario.actors, true, &Actor::is_client) > 1 ||
      scenario.worker_slot_count() != 0) {
    return "a proof, like any run in causal order, takes at most one client and no parallel "
           "workers";
  }
  return nullptr;
}

const char* objection(const Scenario& scenario, const Statement& statement, const Action& it) {
  using namespace action;
  const StatementKind kind = statement.kind;
  const bool executes = it.stage == Stage::kExecute;
  const auto target_kind = [&] { return scenario.statements[it.target()].kind; };
  if (kind == StatementKind::kEmpty || kind == StatementKind::kInvalid ||
      !has_stage(kind, it.stage)) {
    return "a statement of this kind has no such stage";
  }
  if (is<Fail>(it.deed) && it.stage >= Stage::kAfterCommit) {
    return "it is too late to fail at this stage";
  }
  if (is<Terminate>(it.deed) && it.stage >= Stage::kCommit)
    return "a backend is not terminated as it ends a transaction";
  if (is<Cancel>(it.deed) && it.stage >= Stage::kCommit)
    return "it is too late to cancel at this stage";
  if (is<Call, Try>(it.deed)) {
    if (!can_run_functions(kind, it.stage)) return "no function runs at this stage";
    if (!can_be_nested(target_kind())) return "a function cannot run a statement of that kind";
  }
  if (is<Commit, Rollback>(it.deed) &&
      !(executes && (kind == StatementKind::kCall || kind == StatementKind::kDo))) {
    return "only a call or a do can end a transaction, as it executes";
  }
  if (const auto* parallel = as<Parallel>(it.deed)) {
    if (parallel->times > kWorkersMax) return "there are at most 4 workers";
    const bool has_workers = kind == StatementKind::kSelect || kind == StatementKind::kUtility ||
                             kind == StatementKind::kVacuum;
    if (!executes || !has_workers || target_kind() != StatementKind::kSelect) {
      return "only a select, utility or vacuum has workers, as it executes, and they run a select";
    }
  }
  if (is<Truncate>(it.deed) &&
      (!executes || kind != StatementKind::kVacuum || statement.table.empty())) {
    return "only a vacuum on a table truncates, as it executes";
  }
  return is<LockRow, Capture>(it.deed) && !executes ? "this happens only at the execute stage"
                                                    : nullptr;
}

}  // namespace waitlab::sim
