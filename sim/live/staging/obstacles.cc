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

// The server writes once it has queued 8 kB, and no staged reply takes over 27 bytes.
bool may_fill_buffer_unread(const Life& life) {
  constexpr ptrdiff_t kQueuedRepliesMax = 300;
  const auto count_replies = [&](std::string_view ending) {
    return std::ranges::count_if(life.notes, [&](const Note& it) {
      return it.text.starts_with('<') && it.text.ends_with(ending);
    });
  };
  return count_replies("!") != 0 && count_replies("") > kQueuedRepliesMax;
}

const char* obstacle_in(const Scenario& scenario, const ClientStep& step) {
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
  return nullptr;
}

}  // namespace

std::string obstacle_to_staging(const Rehearsal& model) {
  const Scenario& scenario = model.scenario;
  if (scenario.actors.empty()) return "it has no client";
  for (const Actor& actor : scenario.actors) {
    if (!actor.is_client) return "the process '" + actor.name + "' drives the recorder directly";
  }
  if (!fits_in_a_program(scenario) || !series_fit_in_a_program(scenario) ||
      model.last_stored_rows().size() > stager::kLastRowsMax) {
    return "it is larger than the stager allows";
  }
  for (const Actor& client : scenario.actors) {
    if (const char* obstacle = obstacle_in(scenario, client)) return obstacle;
  }
  if (std::ranges::any_of(model.lives, may_fill_buffer_unread)) {
    return "the size of its replies decides when a hang-up is noticed";
  }
  if (count_notes(model, "FREED") != 0) {
    return "the server reads freed memory in an Execute of the portal that a failed Query left";
  }
  if (count_notes(model, "RACED") != 0) {
    return "a worker fails at once, so its leader may stop the others before they start";
  }
  if (model.lives.size() - scenario.actors.size() > stager::kWorkerLivesMax) {
    return "a later worker would replace an earlier one's ring before it is read";
  }
  for (uint32_t index = 0; index < scenario.statements.size(); ++index) {
    const Statement& statement = scenario.statements[index];
    for (const Action& action : statement.actions) {
      if (action.stage == Stage::kBind && model.is_bound_in_failed_block(index)) {
        return "a failed transaction refuses the parameter by which the stager notices a Bind";
      }
    }
  }
  return "";
}

}  // namespace waitlab::sim::live
