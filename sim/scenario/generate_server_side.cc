// Adds to an exchange what single draws would rarely put together.
#include "sim/scenario/generate.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim {
namespace {

// As drivers do that outlive errors: a block, a savepoint, and a return to it after each round.
void use_savepoints(Actor& client) {
  const auto query = [](auto... kinds) {
    return message::Query{{static_cast<uint32_t>(kinds)...}};
  };
  std::vector<ClientStep> steps = {query(StatementKind::kBegin, StatementKind::kSavepoint)};
  for (const ClientStep& step : client.client_steps) {
    steps.push_back(step);
    const bool ends_round = is<message::Sync, message::Query>(step);
    if (ends_round) steps.emplace_back(query(StatementKind::kRollbackTo));
  }
  client.client_steps = std::move(steps);
}

// Tracing begins in the middle of a statement, as it does for the SET that turns it on.
void trace_late(Choices& choices, Scenario& scenario) {
  const auto last = static_cast<uint32_t>(scenario.statements.size() - 1);
  Statement& statement = scenario.statements[choices.between(kBuiltInStatementCount, last)];
  const Action action = {.deed = Capture{Level::kTrace}};
  if (objection(scenario, statement, action) != nullptr) return;
  statement.actions.insert(statement.actions.begin(), action);
  scenario.settings.capture = WAITLAB_STATS;
}

uint32_t append_statement(Scenario& scenario, const Statement& statement) {
  scenario.statements.push_back(statement);
  return static_cast<uint32_t>(scenario.statements.size() - 1);
}

// Between any two of the first client's lines. Both names are its own, so it disturbs no portal.
void run_somewhere(Choices& choices, Scenario& scenario, uint32_t statement) {
  using namespace message;
  std::vector<ClientStep>& steps = scenario.actors[0].client_steps;
  const auto place = steps.begin() + choices.below(static_cast<uint32_t>(steps.size()) + 1);
  const std::string& name = scenario.statements[statement].name;
  if (choices.chance(1, 2)) {
    steps.insert(place, Query{{statement}});
  } else {
    steps.insert(place, {Parse{name, statement}, Bind{name, name}, Execute{name}});
  }
}

// A new ring begins while statements are prepared and portals are open, as after two SETs.
void trace_anew(Choices& choices, Scenario& scenario) {
  Statement statement = {.name = "retrace", .kind = StatementKind::kUtility};
  for (const Level level : {Level::kStats, Level::kTrace})
    statement.actions.push_back({.deed = action::Capture{level}});
  run_somewhere(choices, scenario, append_statement(scenario, statement));
}

// Statements that call each other. Tracing may begin at any depth, and an error unwind from any.
void add_nest(Choices& choices, Scenario& scenario) {
  using namespace action;
  constexpr std::array kKinds = {StatementKind::kDo, StatementKind::kSelect,
                                 StatementKind::kUtility};
  const action::Wait wait = {event_code("IO", "DataFileRead"), Duration::of(1'000'000)};
  const uint32_t depth = choices.between(2, 4);
  const uint32_t tracing_level = choices.below(depth + 1);
  uint32_t inner = kNobody;
  for (uint32_t level = 0; level < depth; ++level) {
    Statement statement = {.name = "nest" + std::to_string(level), .kind = choices.one_of(kKinds)};
    const auto add = [&](const Deed& deed) {
      if (objection(scenario, statement, {.deed = deed}) == nullptr)
        statement.actions.push_back({.deed = deed});
    };
    if (level == tracing_level) add(Capture{Level::kStats}), add(Capture{Level::kTrace});
    if (inner != kNobody && choices.chance(1, 3)) add(Parallel{inner});
    if (inner != kNobody) choices.chance(1, 3) ? add(Try{inner}) : add(Call{inner});
    add(wait);
    if (choices.chance(1, 3)) choices.chance(1, 4) ? add(Terminate{}) : add(Fail{});
    inner = append_statement(scenario, statement);
  }
  run_somewhere(choices, scenario, inner);
}

// The actions that workloads are made of, and a wait so often that its link reaches far back.
void add_bulk(Choices& choices, Scenario& scenario) {
  const auto last = static_cast<uint32_t>(scenario.statements.size() - 1);
  Statement& statement = scenario.statements[choices.between(kBuiltInStatementCount, last)];
  const auto percent = [&] { return choices.one_of(std::array{0U, 50U, 100U}); };
  const Duration duration = Duration::of(choices.one_of(std::array{1'000, 20'000'000, 50'000'000}));
  Action action;
  if (statement.kind == StatementKind::kVacuum) {
    statement.table = "t";
    action.deed = action::Truncate{duration};
  } else if (choices.chance(1, 8)) {
    action.deed = action::Wait{event_code("IO", "DataFileRead"), Duration::of(1'000), 257};
  } else if (choices.chance(1, 2)) {
    action.deed = action::Read{choices.between(1, 3), percent(), percent()};
  } else {
    action.deed = action::LockRow{"t", {0, choices.below(3)}, choices.between(1, 3), duration};
  }
  if (objection(scenario, statement, action) == nullptr) statement.actions.push_back(action);
}

}  // namespace

Scenario generate_server_side(Choices& choices) {
  const bool uses_savepoints = choices.chance(1, 4);
  Scenario scenario = generate_exchange(choices);
  if (uses_savepoints) use_savepoints(scenario.actors[0]);
  if (choices.chance(1, 8)) trace_late(choices, scenario);
  if (choices.chance(1, 6)) add_bulk(choices, scenario);
  if (choices.chance(1, 6)) add_nest(choices, scenario);
  if (choices.chance(1, 6)) trace_anew(choices, scenario);
  return scenario;
}

}  // namespace waitlab::sim
