#include "sim/model/portals.h"

#include "sim/model/backend.h"
#include "sim/model/portal_order.h"

namespace waitlab::sim {

PortalPointer Portals::create(const std::string& name, const Statement& statement, Owner owner) {
  if (name.empty()) drop(find(name));
  if (find(name, owner == kBackground)) throw SqlError{"42P03"};
  if (portals_.size() >= bucket_count_) ++bucket_count_;
  const PortalPointer& portal = portals_.emplace_back(std::make_shared<Portal>(
      Portal{name, &statement, session_.addresses.take(), session_.addresses.take(),
             process_.state.statement_start, backend_.transaction.savepoint_count(), owner}));
  portal->has_rows = backend_.statements.returns_rows(statement);
  return portal;
}

PortalPointer Portals::find(const std::string& name, bool is_cursor) const {
  for (const PortalPointer& portal : portals_) {
    if (portal->name == name && portal->is_cursor() == is_cursor) return portal;
  }
  return nullptr;
}

void Portals::activate(const PortalPointer& portal) {
  active_ = portal;
  process_.state.portal = portal ? portal->address.value() : 0;
  process_.state.portal_created = portal ? portal->created : 0;
  process_.state.portal_visible = portal && portal->visible;
}

void Portals::start(const PortalPointer& portal) {
  if (portal->statement->kind != StatementKind::kSelect) return;
  activate(portal);
  portal->executor = backend_.statements.start_executor(*portal->statement);
}

bool Portals::run(const PortalPointer& portal, uint32_t row_limit) {
  WAITLAB_CHECK(!portal->failed);
  Statements& statements = backend_.statements;
  const Statement& statement = *portal->statement;
  const bool is_first_run = !std::exchange(portal->has_run, true);
  activate(portal);
  backend_.workers.are_allowed = row_limit == 0 || statement.kind != StatementKind::kSelect;
  uint32_t row_count = 0;
  if (portal->is_held) {
    row_count = send_stored_rows(*portal, row_limit);
  } else if (statement.kind == StatementKind::kSelect) {
    row_count = statements.run_executor(
        portal->executor.value(), row_limit,
        portal->visible ? Destination::kDescribedClient : Destination::kClient);
  } else {
    // Anything else runs to its end at once, and its rows are sent afterwards.
    if (is_first_run) {
      row_count = is_planned(statement.kind) ? statements.run_whole(statement)
                                             : statements.run_utility(statement);
      if (portal->has_rows) portal->stored_rows = row_count;
      if (portal->stored_rows && !portal->visible) session_.reply('T');
    }
    row_count = send_stored_rows(*portal, row_limit);
  }
  activate(nullptr);
  return row_limit == 0 || row_count < row_limit;
}

uint32_t Portals::send_stored_rows(Portal& portal, uint32_t row_limit) {
  const uint32_t row_count =
      std::min(portal.stored_rows.value_or(0), row_limit != 0 ? row_limit : UINT32_MAX);
  if (row_count == 0) return 0;
  for (uint32_t row = 0; row < row_count; ++row) {
    portal.is_held ? session_.reply_held_row(portal.held_query_id) : session_.reply('D');
  }
  *portal.stored_rows -= row_count;
  backend_.statements.act(*portal.statement, Stage::kSend);
  return row_count;
}

void Portals::drop(const PortalPointer& portal) {
  if (!portal) return;
  std::erase(portals_, portal);
  if (!portal->executor || portal->failed) return;
  label_before_cleanup_ = process_.label;
  if (portal->visible && !portal->is_cursor()) {
    process_.label = {portal->owner, Phase::kExecute, Activity::kPortalCleanup};
  }
  backend_.statements.end_executor(*portal->executor);
  process_.label = label_before_cleanup_;
}

void Portals::fail_active() {
  if (active_) active_->failed = true;
  activate(nullptr);
  // The error is this message's, even if it arose in shutting down another's portal.
  if (process_.label.activity == Activity::kPortalCleanup) process_.label = label_before_cleanup_;
}

void Portals::drop_for_commit(bool prepares) {
  std::vector<PortalPointer> in_order = portals_;
  if (in_order.size() > 1) {
    std::ranges::stable_sort(
        in_order, {}, [&](const auto& it) { return portal_bucket(it->name, bucket_count_); });
  }
  for (const PortalPointer& portal : in_order) {
    if (portal == active_ || portal->is_held) continue;
    if (!portal->is_holdable || portal->failed) {
      drop(portal);
    } else if (prepares) {
      throw SqlError{"0A000"};
    } else {
      hold(portal);
    }
  }
}

void Portals::hold(const PortalPointer& cursor) {
  const PortalPointer outer = active_;
  activate(cursor);
  backend_.workers.are_allowed = false;
  Executor& executor = cursor->executor.value();
  cursor->stored_rows = backend_.statements.run_executor(executor, 0, Destination::kNowhere);
  backend_.statements.end_executor(executor);
  cursor->held_query_id = executor.query_id;
  cursor->executor.reset();
  cursor->is_held = true;
  activate(outer);
}

void Portals::forget_inactive() {
  std::erase_if(portals_, [&](const auto& it) { return it != active_ && !it->is_held; });
}

void Portals::forget_from_savepoint(size_t savepoint_count) {
  std::erase_if(portals_, [&](const auto& it) {
    return it->savepoint_count >= savepoint_count && !it->is_held;
  });
}

void Portals::hand_to_parent(size_t savepoint_count) {
  for (const PortalPointer& portal : portals_) {
    portal->savepoint_count = std::min(portal->savepoint_count, savepoint_count);
  }
}

void Portals::keep_names_through(absl::FunctionRef<void()> abort) {
  const std::vector<PortalPointer> before = portals_;
  abort();
  for (const PortalPointer& portal : before) {
    if (std::ranges::count(portals_, portal) != 0) continue;
    portal->failed = portal->aborted = true;
    portal->executor.reset();
  }
  portals_ = before;
}

}  // namespace waitlab::sim
