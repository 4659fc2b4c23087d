// Portals, after PostgreSQL's tcop/pquery.c.
#include <algorithm>

#include "sim/server/backend.h"

namespace waitlab::sim {

Backend::PortalPointer Backend::create_portal(const std::string& name, const Statement& statement,
                                              OwnerId owner) {
  const bool is_cursor = owner == kBackground;
  if (name.empty()) drop_portal(find_portal(name, is_cursor));
  if (find_portal(name, is_cursor)) throw SqlError{"42P03"};
  portals_.push_back(std::make_shared<Portal>(Portal{
      .name = name,
      .statement = &statement,
      .address = addresses_.take(),
      .source_text = addresses_.take(),
      .created = process_.state.statement_start,
      .is_cursor = is_cursor,
      .savepoint_count = transaction_.savepoints.size(),
      .owner = owner,
  }));
  return portals_.back();
}

Backend::PortalPointer Backend::find_portal(const std::string& name, bool is_cursor) const {
  for (const PortalPointer& portal : portals_) {
    if (portal->name == name && portal->is_cursor == is_cursor) return portal;
  }
  return nullptr;
}

void Backend::activate(const PortalPointer& portal) {
  active_portal_ = portal;
  process_.state.portal = portal ? portal->address.value() : 0;
  process_.state.portal_created = portal ? portal->created : 0;
  process_.state.portal_visible = portal && portal->visible;
}

void Backend::begin_execution(const Portal& portal) {
  std::vector<Request>& requests = cluster_.history.requests;
  requests[portal.owner].part_of = portal.owner;
  requests[portal.owner].is_execution = true;
  // Only a statement's first execution takes its Parse.
  if (portal.parse != kBackground && requests[portal.parse].part_of == portal.parse) {
    requests[portal.parse].part_of = portal.owner;
  }
  transaction_.last_execution = unanswered_ = portal.owner;
  process_.label = {portal.owner, Phase::kExecute};
}

bool Backend::run_portal(const PortalPointer& portal, uint32_t row_limit) {
  const Statement& statement = *portal->statement;
  const bool is_first_run = !std::exchange(portal->has_run, true);
  activate(portal);
  // Workers cannot be suspended.
  may_use_workers_ = row_limit == 0;
  uint32_t row_count = 0;
  if (statement.kind == StatementKind::kSelect) {
    row_count =
        run_executor(*portal->executor, row_limit,
                     portal->visible ? Destination::kDescribedClient : Destination::kClient);
  } else {
    // Anything else runs to its end at once, and its rows are sent afterwards.
    if (is_first_run) {
      row_count = is_planned(statement.kind) ? run_whole(statement) : run_utility(statement);
      if (returns_rows(statement)) portal->stored_rows = row_count;
      if (returns_rows(statement) && !portal->visible) session_.reply('T');
    }
    row_count = std::min(portal->stored_rows.value_or(0), row_limit != 0 ? row_limit : UINT32_MAX);
    for (uint32_t row = 0; row < row_count; ++row) session_.reply('D');
    if (row_count != 0) {
      *portal->stored_rows -= row_count;
      act(statement, Stage::kSend);
    }
  }
  activate(nullptr);
  return row_limit == 0 || row_count < row_limit;
}

void Backend::drop_portal(const PortalPointer& portal) {
  if (!portal) return;
  std::erase(portals_, portal);
  if (!portal->executor || portal->failed) return;
  label_before_cleanup_ = process_.label;
  if (portal->visible && !portal->is_cursor) {
    process_.label = {portal->owner, Phase::kExecute, Activity::kPortalCleanup};
  }
  end_executor(*portal->executor);
  process_.label = label_before_cleanup_;
}

}  // namespace waitlab::sim
