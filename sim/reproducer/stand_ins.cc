#include "sim/reproducer/stand_ins.h"

#include "hooks/trace/event_classes.h"
#include "hooks/trace/input_error.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim {
namespace {

struct Means {
  uint32_t event;
  std::optional<Stage> also_at;  // Where setting it up waits on the same event.
  const char* explanation;
};

// In the order of StandIn.
constexpr std::array kMeans = {
    Means{event_code("Timeout", "PgSleep"), std::nullopt,
          "A stated wait is a pg_sleep() on the server, and so shows as Timeout:PgSleep."},
    Means{event_code("Client", "ClientWrite"), std::nullopt,
          "A stated Client:ClientWrite is a real one. The server sends a notice of 8 MB, that a "
          "name is too long, and the client leaves it unread until the server blocks."},
    Means{event_code("IO", "BuffileWrite"), Stage::kExecute,
          "A wait in cleanup shows as IO:BuffileWrite. The statement spills a CTE to a temporary "
          "file, whose last block is written when ExecutorEnd closes it."},
    Means{event_code("IO", "SlruWrite"), Stage::kCommit,
          "A wait after the commit shows as IO:SlruWrite. The statement sends 70 pages of "
          "notifications to nobody. Once it has committed, the backend truncates their queue, and "
          "writes out the dirty pages as it does."},
    Means{event_code("IO", "WalWrite"), std::nullopt,
          "A wait in the abort shows as IO:WalWrite. An added statement, the ballast, gives the "
          "transaction so many subtransactions that its abort record is longer than wal_buffers."},
    Means{event_code("IO", "RelationMapRead"), std::nullopt,
          "A catch-up interrupt's wait shows as IO:RelationMapRead. A second session rebuilds the "
          "index of a mapped catalog, and sends invalidations until the backend is signalled."},
};

const Means& means_of(StandIn stand_in) { return kMeans[static_cast<size_t>(stand_in)]; }

// A rule treats these unlike any other wait, so nothing else can stand in for one.
bool is_on_client(uint32_t event) { return event >> 24 == WAITLAB_CLIENT_READ >> 24; }

bool waits_in_abort(const Statement& statement) {
  return std::ranges::any_of(
      statement.actions, [](const Action& it) { return stand_in_for(it) == StandIn::kLongAbort; });
}

void refuse_if_it_needs_ballast(const Scenario& scenario, uint32_t index) {
  if (index == kNobody || !waits_in_abort(scenario.statements[index])) return;
  throw InputError("a reproducer can have the abort of " +
                   in_quotes(scenario.statements[index].name) + " wait only if a Query runs it");
}

}  // namespace

std::optional<StandIn> stand_in_for(const Action& action) {
  const auto* wait = as<action::Wait>(action.deed);
  if (wait == nullptr || !wait->series.empty()) return std::nullopt;
  switch (action.stage) {
    case Stage::kParse:
    case Stage::kBind:
    case Stage::kPlan:
    case Stage::kExecute:
    case Stage::kDeferred:
      if (wait->event == means_of(StandIn::kLongNotice).event) return StandIn::kLongNotice;
      return is_on_client(wait->event) ? std::nullopt : std::optional(StandIn::kSleep);
    case Stage::kStart:
    case Stage::kSend:
    case Stage::kCommit: return std::nullopt;
    case Stage::kCleanup:
    case Stage::kAfterCommit:
    case Stage::kAbort: break;
  }
  if (is_on_client(wait->event)) return std::nullopt;
  if (action.stage == Stage::kCleanup) return StandIn::kSpill;
  return action.stage == Stage::kAbort ? StandIn::kLongAbort : StandIn::kNotifications;
}

std::optional<StandIn> stand_in_for(const client::CatchUp& interrupt) {
  return is_on_client(interrupt.event) ? std::nullopt : std::optional(StandIn::kInvalidation);
}

std::set<StandIn> stand_ins_of(const Scenario& scenario) {
  std::set<StandIn> all;
  for (const Statement& statement : scenario.statements) {
    for (const Action& action : statement.actions) {
      if (const std::optional<StandIn> it = stand_in_for(action)) all.insert(*it);
    }
  }
  for (const Actor& client : scenario.actors) {
    for (const ClientStep& step : client.client_steps) {
      if (is<client::CatchUp>(step)) all.insert(StandIn::kInvalidation);
    }
  }
  return all;
}

const char* explanation_of(StandIn stand_in) { return means_of(stand_in).explanation; }

uint32_t add_ballast(Scenario& scenario) {
  std::vector<Statement>& statements = scenario.statements;
  if (std::ranges::none_of(statements, waits_in_abort)) return kNobody;
  for (const Statement& statement : statements) {
    for (const Action& it : statement.actions) refuse_if_it_needs_ballast(scenario, it.target());
  }
  const auto index = static_cast<uint32_t>(statements.size());
  Statement ballast = {.name = "ballast", .kind = StatementKind::kInsert};
  while (std::ranges::count(statements, ballast.name, &Statement::name) != 0) ballast.name += '_';
  statements.push_back(std::move(ballast));
  for (Actor& client : scenario.actors) {
    for (ClientStep& step : client.client_steps) {
      if (const auto* parse = as<message::Parse>(step))
        refuse_if_it_needs_ballast(scenario, parse->statement);
      const auto* query = as<message::Query>(step);
      if (query == nullptr) continue;
      message::Query longer;
      for (const uint32_t it : query->statements) {
        if (waits_in_abort(statements[it])) longer.statements.push_back(index);
        longer.statements.push_back(it);
      }
      step = Message(std::move(longer));
    }
  }
  return index;
}

Scenario with_real_events(Scenario scenario) {
  for (Statement& statement : scenario.statements) {
    std::vector<Action> preparations;
    for (Action& action : statement.actions) {
      const std::optional<StandIn> stand_in = stand_in_for(action);
      if (!stand_in) continue;
      const Means& means = means_of(*stand_in);
      *fields_of(action.deed).event = means.event;
      if (means.also_at) preparations.push_back({*means.also_at, action.deed});
    }
    statement.actions.insert(statement.actions.begin(), preparations.begin(), preparations.end());
  }
  for (Actor& client : scenario.actors) {
    for (ClientStep& step : client.client_steps) {
      if (is<client::CatchUp>(step))
        step = client::CatchUp{means_of(StandIn::kInvalidation).event, Duration::of(1000)};
    }
  }
  return scenario;
}

Likeness likeness_of(std::string_view event) {
  if (event == "PgSleep" || event == "ClientRead" || event == "relation")
    return Likeness::kEventAndLength;
  const EventCatalog events;
  const auto is_its = [&](const Means& it) { return events.name_of(it.event).event == event; };
  return std::ranges::any_of(kMeans, is_its) ? Likeness::kEvent : Likeness::kNone;
}

}  // namespace waitlab::sim
