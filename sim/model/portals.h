// A backend's portals, after PostgreSQL's tcop/pquery.c and utils/mmgr/portalmem.c.
#pragma once

#include "sim/model/statements.h"

namespace waitlab::sim {

// A protocol portal, a simple Query's, or an SQL cursor.
struct Portal {
  [[nodiscard]] bool is_cursor() const { return owner == kBackground; }

  std::string name;
  const Statement* statement = nullptr;
  Address address;
  Address source_text;
  int64_t created = 0;
  size_t savepoint_count = 0;
  Owner owner = kBackground;  // Its Bind, which becomes its execution.
  Owner parse = kBackground;
  std::optional<Executor> executor;
  std::optional<uint32_t> stored_rows;  // Of a statement that ran whole and returns rows.
  int64_t held_query_id = 0;
  bool visible = true;
  bool has_rows = false;  // As it seemed when it was made. If not, any that come are dropped.
  bool has_run = false;
  bool failed = false;
  bool aborted = false;  // Only its name is left, until the failed block ends.
  bool is_holdable = false;
  bool is_held = false;  // A commit has stored its rows, and it belongs to no transaction.
  bool planned = true;   // These two are false if its Bind failed before that step.
  bool started = true;
};
using PortalPointer = std::shared_ptr<Portal>;

class Portals : BackendPart {
 public:
  using BackendPart::BackendPart;

  PortalPointer create(const std::string& name, const Statement& statement, Owner owner);
  [[nodiscard]] PortalPointer find(const std::string& name, bool is_cursor = false) const;
  // Starts a SELECT's executor, and leaves its portal active.
  void start(const PortalPointer& portal);
  // Returns whether the portal has run to its end.
  bool run(const PortalPointer& portal, uint32_t row_limit);
  // Shuts its executor down. Does nothing to null.
  void drop(const PortalPointer& portal);
  void activate(const PortalPointer& portal);

  // ---- As errors are handled and transactions end ----

  void fail_active();
  // `prepares` is true for a PREPARE TRANSACTION.
  void drop_for_commit(bool prepares);
  // No executor is shut down by these. The active portal is spared by the first.
  void forget_inactive();
  void forget_from_savepoint(size_t savepoint_count);
  void hand_to_parent(size_t savepoint_count);
  // Runs `abort`. The portals that it forgets keep their names, as they do in a failed block.
  void keep_names_through(absl::FunctionRef<void()> abort);

 private:
  uint32_t send_stored_rows(Portal& portal, uint32_t row_limit);
  void hold(const PortalPointer& cursor);

  std::vector<PortalPointer> portals_;
  uint32_t bucket_count_ = 16;  // Of the server's table of them, which never shrinks.
  PortalPointer active_;
  Label label_before_cleanup_;
};

}  // namespace waitlab::sim
