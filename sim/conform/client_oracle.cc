#include "sim/conform/client_oracle.h"

#include <algorithm>
#include <map>
#include <set>

#include "sim/scenario/grammar.h"

namespace waitlab::sim {
namespace {

using stager::Verb;

// Who may pay for one of the program's waits.
struct Payers {
  std::set<int64_t> query_ids;
  bool any_statement = false;  // It can come at a transaction's end, which the last one pays for.
  bool a_message = false;      // It can come in a Parse or a Bind that is never executed.
};

class SentStatements {
 public:
  SentStatements(const Scenario& scenario, const stager::Program& program, const Actor& client)
      : program_(program) {
    for (const ClientStep& step : client.client_steps) {
      if (const auto* execute = as<message::Execute>(step))
        execute_cursor(scenario, execute->portal);
      if (const auto* bind = as<message::Bind>(step)) {
        const uint32_t prepared = live::prepared_by_sql(scenario, bind->name);
        if (prepared != kNobody) send(prepared);
      }
      const auto fields = fields_of(step);
      if (fields.statement != nullptr) send(*fields.statement);
      if (fields.statements != nullptr)
        std::ranges::for_each(*fields.statements, [&](uint32_t it) { send(it); });
    }
  }

  [[nodiscard]] bool allows(uint32_t action, const Account& account) const {
    if (program_.actions[action].verb == Verb::kCatchUp) {
      return account.bucket == Bucket::kBackground || account.bucket == Bucket::kIdle;
    }
    const auto found = payers_.find(action);
    if (found == payers_.end()) return false;
    const Payers& payers = found->second;
    if (account.bucket == Bucket::kMessage || account.bucket == Bucket::kNoStatement) {
      return payers.a_message || payers.any_statement;
    }
    // A transaction that is left open is rolled back as the backend exits.
    if (account.bucket == Bucket::kBackground) return payers.any_statement;
    if (account.bucket != Bucket::kStatement) return false;
    const std::set<int64_t>& query_ids = payers.any_statement ? sent_ : payers.query_ids;
    return !account.query_id || query_ids.contains(*account.query_id);
  }

 private:
  struct Route {
    int64_t query_id;
    bool at_transaction_end = false;
    bool outside_execution = false;
    bool through_cursor = false;
  };

  // A cursor goes by the name of its query, which not every version gives an id.
  void execute_cursor(const Scenario& scenario, const std::string& portal) {
    const auto query = std::ranges::find(scenario.statements, portal, &Statement::name);
    if (query == scenario.statements.end()) return;
    const auto statement = static_cast<uint32_t>(query - scenario.statements.begin());
    send(statement);
    sent_.insert(0);
    follow(statement, {.query_id = 0});
  }

  void send(uint32_t statement) {
    const int64_t query_id = program_.statements[statement].query_id;
    sent_.insert(query_id);
    follow(statement, {query_id});
  }

  // The commit runs what is left of such a cursor.
  [[nodiscard]] bool is_holdable(uint32_t statement) const {
    return std::ranges::any_of(program_.statements, [&](const stager::StagedStatement& it) {
      return it.kind == StatementKind::kDeclareHold && it.of == statement;
    });
  }

  // A statement refers only to earlier ones, so this ends.
  void follow(uint32_t statement, Route route) {
    const stager::StagedStatement& staged = program_.statements[statement];
    if (!followed_
             .emplace(statement, route.query_id, route.at_transaction_end, route.outside_execution,
                      route.through_cursor)
             .second) {
      return;
    }
    for (uint32_t number = staged.first_action; number < staged.first_action + staged.action_count;
         ++number) {
      const stager::Action& action = program_.actions[number];
      Route next = route;
      next.at_transaction_end |= action.stage >= Stage::kDeferred ||
                                 (action.stage == Stage::kCleanup && route.through_cursor) ||
                                 is_holdable(statement);
      next.outside_execution |= action.stage < Stage::kExecute || action.stage == Stage::kCleanup;
      Payers& payers = payers_[number];
      payers.query_ids.insert(route.query_id);
      payers.any_statement |= next.at_transaction_end;
      payers.a_message |= next.outside_execution;
      if (action.verb == Verb::kCall || action.verb == Verb::kTry ||
          action.verb == Verb::kParallel) {
        follow(action.argument, next);
      }
    }
    route.through_cursor |= declares_cursor(staged.kind);
    if (staged.of != kNobody) follow(staged.of, route);
  }

  const stager::Program& program_;
  std::set<int64_t> sent_;
  std::map<uint32_t, Payers> payers_;  // By action.
  std::set<std::tuple<uint32_t, int64_t, bool, bool, bool>> followed_;
};

class ClientOracle final : public ChargeSink {
 public:
  ClientOracle(const Scenario& scenario, const stager::Program& program,
               const Performance& performance)
      : names_(performance.trace.names) {
    for (size_t client = 0; client < performance.clients.size(); ++client) {
      clients_.try_emplace(performance.clients[client].pid, scenario, program,
                           scenario.actors[client]);
    }
  }

  void charge(const BackendTrace& /*backend*/, const Row& wait, const Account& account) override {
    const std::optional<uint32_t> action = staged_action(names_[wait.name]);
    if (!action || account.bucket == Bucket::kUnattributed) return;
    ++score.wait_count;
    const auto client = clients_.find(account.pid);
    // A worker that ends its own transaction does so for no statement of its leader's.
    const bool is_right = client != clients_.end() ? client->second.allows(*action, account)
                                                   : account.bucket == Bucket::kBackground;
    if (!is_right) ++score.wrong_count;
  }

  ClientScore score;

 private:
  const NameTable& names_;
  std::map<int32_t, SentStatements> clients_;  // By pid.
};

}  // namespace

std::optional<uint32_t> staged_action(const EventName& name) {
  if (!name.event.starts_with(stager::kStagedPrefix)) return std::nullopt;
  return static_cast<uint32_t>(std::stoul(name.event.substr(name.event.find(' '))));
}

ClientScore judge_by_what_was_sent(const Scenario& scenario, const stager::Program& program,
                                   const Performance& performance, const Rule& rule) {
  ClientOracle oracle(scenario, program, performance);
  rule(performance.trace, oracle);
  return oracle.score;
}

}  // namespace waitlab::sim
