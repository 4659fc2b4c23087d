// What a real server cannot be made to do.
#include <algorithm>
#include <set>

#include "sim/live/staging/staging.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim::live {
namespace {

bool sets_timeout(const ClientStep& step) {
  return is<client::StatementTimeout, client::LockTimeout, client::IdleTimeout,
            client::IdleInTransactionTimeout>(step);
}

bool fits_in_a_program(const Scenario& scenario) {
  size_t action_count = 0;
  size_t timeout_count = 0;
  std::set<std::string> tables;
  std::set<std::pair<std::string, uint32_t>> rows;
  for (const Statement& statement : scenario.statements) {
    action_count += statement.actions.size();
    if (!statement.table.empty()) tables.insert(statement.table);
    for (const Action& action : statement.actions) {
      if (const auto* it = as<action::LockRow>(action.deed))
        rows.emplace(it->table, it->keys.first);
    }
  }
  for (const Actor& client : scenario.actors) {
    action_count += std::ranges::count_if(client.client_steps,
                                          [](const auto& it) { return is<client::CatchUp>(it); });
    timeout_count += std::ranges::count_if(client.client_steps, sets_timeout);
  }
  return scenario.statements.size() <= stager::kStatementsMax &&
         action_count <= stager::kActionsMax && timeout_count <= stager::kTimeoutsMax &&
         tables.size() <= stager::kTablesMax && rows.size() <= stager::kLockedRowsMax &&
         scenario.actors.size() <= kClientsMax;
}

bool series_fit_in_a_program(const Scenario& scenario) {
  std::set<std::pair<const Actor*, std::string>> names;
  size_t length_count = 0;
  for (const Actor& client : scenario.actors) {
    for (const ClientStep& step : client.client_steps) {
      const auto* series = as<client::Series>(step);
      if (series == nullptr) continue;
      names.emplace(&client, series->name);
      length_count += series->lengths.size();
    }
  }
  return names.size() <= stager::kSeriesMax && length_count <= stager::kLengthsMax;
}

size_t count_notes(const Rehearsal& model, std::string_view prefix) {
  size_t count = 0;
  for (const Life& life : model.lives) {
    count += std::ranges::count_if(life.notes,
                                   [&](const Note& it) { return it.text.starts_with(prefix); });
  }
  return count;
}

bool may_launch_workers_twice(const Scenario& scenario, const Rehearsal& model) {
  constexpr size_t kSegmentsPerLaunch = 2;
  const size_t launch_count = count_notes(model, "~Dsm") / kSegmentsPerLaunch;
  const auto asks_twice = [](const Statement& it) {
    return std::ranges::count_if(it.actions, [](const Action& action) {
             return is<action::Parallel>(action.deed);
           }) > 1;
  };
  return launch_count > 1 ||
         (launch_count == 1 && std::ranges::any_of(scenario.statements, asks_twice));
}

const char* obstacle_in(const Statement& statement, const Action& action) {
  const bool stores_rows =
      statement.kind == StatementKind::kReturning || statement.kind == StatementKind::kFetch;
  if (const auto* wait = as<action::Wait>(action.deed);
      wait != nullptr && wait->event == WAITLAB_CLIENT_READ) {
    return "a stated ClientRead would look like the end of the client's input";
  }
  if (is<action::Fail, action::Terminate, action::Cancel>(action.deed) &&
      action.stage == Stage::kSend && stores_rows && statement.rows != 1) {
    return "no hook follows the last of several stored rows, where it is to fail";
  }
  if (action.stage == Stage::kDeferred && statement.kind == StatementKind::kVacuum) {
    return "VACUUM cannot queue a trigger";
  }
  return nullptr;
}

const char* obstacle_in(const Scenario& scenario, const ClientStep& step) {
  const auto* catch_up = as<client::CatchUp>(step);
  if (catch_up != nullptr && catch_up->event == WAITLAB_CLIENT_READ) {
    return "a stated ClientRead would look like the end of the client's input";
  }
  const std::string* name = is<Message>(step) ? fields_of(step).name : nullptr;
  const uint32_t prepared = name != nullptr ? prepared_by_sql(scenario, *name) : kNobody;
  if (prepared == kNobody) return nullptr;
  if (is<message::Parse>(step)) return "a Parse and a PREPARE share a name";
  const auto needs_notice = [](const Action& it) {
    return it.stage == Stage::kBind || it.stage >= Stage::kCommit;
  };
  return std::ranges::any_of(scenario.statements[prepared].actions, needs_notice)
             ? "what SQL prepares lacks the parameter by which the stager notices a Bind"
             : nullptr;
}

const char* obstacle_in(const Scenario& scenario, const Actor& client) {
  // Past this, the server's table of portals grows, and the model no longer knows its order.
  constexpr size_t kOrderedPortalsMax = 16;
  std::set<std::string> portals;
  for (const ClientStep& step : client.client_steps) {
    if (const char* obstacle = obstacle_in(scenario, step)) return obstacle;
    if (const auto* bind = as<message::Bind>(step)) portals.insert(bind->portal);
  }
  for (const Statement& it : scenario.statements) {
    if (declares_cursor(it.kind) && portals.contains(scenario.statements[it.of].name)) {
      return "a Bind and a DECLARE share a name";
    }
  }
  return portals.size() > kOrderedPortalsMax ? "it has over 16 portals" : nullptr;
}

}  // namespace

std::string obstacle_to_staging(const Rehearsal& model) {
  const Scenario& scenario = model.scenario;
  if (scenario.actors.empty()) return "it has no client";
  for (const Actor& actor : scenario.actors) {
    if (!actor.is_client) return "the process '" + actor.name + "' drives the recorder directly";
  }
  if (!fits_in_a_program(scenario) || !series_fit_in_a_program(scenario)) {
    return "it is larger than the stager allows";
  }
  for (const Actor& client : scenario.actors) {
    if (const char* obstacle = obstacle_in(scenario, client)) return obstacle;
  }
  if (scenario.actors.size() > 1 && count_notes(model, "U(LISTEN") != 0 &&
      count_notes(model, "notify") != 0) {
    return "a notification for one client would wake every listener";
  }
  if (scenario.actors.size() > 1 && count_notes(model, "U(PREPARE_TRANSACTION") != 0) {
    return "clients race for a prepared transaction";
  }
  if (may_launch_workers_twice(scenario, model)) {
    return "a later worker may replace an earlier one's ring before it is read";
  }
  for (uint32_t index = 0; index < scenario.statements.size(); ++index) {
    const Statement& statement = scenario.statements[index];
    for (const Action& action : statement.actions) {
      if (const char* obstacle = obstacle_in(statement, action)) return obstacle;
      if (action.stage == Stage::kBind && model.is_bound_in_failed_block(index)) {
        return "a failed transaction refuses the parameter by which the stager notices a Bind";
      }
    }
  }
  return "";
}

}  // namespace waitlab::sim::live
