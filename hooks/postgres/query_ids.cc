#include "hooks/postgres/query_ids.h"

namespace waitlab::postgres {

void want_query_ids(bool wanted) {
  static bool enabled_here = false;
  if (!wanted) {
    if (enabled_here) query_id_enabled = false;
    enabled_here = false;
  } else if (!query_id_enabled) {
    const bool had_ids = IsQueryIdEnabled();
    query_id_enabled = enabled_here = true;
    // What was prepared without an id gets one when it is analysed again.
    if (!had_ids && IsQueryIdEnabled()) ResetPlanCache();
  }
}

int64_t utility_query_id(const PlannedStmt& statement, [[maybe_unused]] const char* text) {
  if (statement.queryId != 0 || !IsQueryIdEnabled()) return static_cast<int64_t>(statement.queryId);
  Query* query = makeNode(Query);
  query->commandType = CMD_UTILITY;
  query->utilityStmt = statement.utilityStmt;
  query->stmt_location = statement.stmt_location;
  query->stmt_len = statement.stmt_len;
#if PG_VERSION_NUM >= 160000
  JumbleQuery(query);
#else
  JumbleQuery(query, text);
#endif
  return static_cast<int64_t>(query->queryId);
}

[[gnu::noinline]] int64_t query_id_of_bind() {
  if (debug_query_string == nullptr || CacheMemoryContext == nullptr) return 0;
  // Only a Bind shows a prepared statement's own copy of its text, which names that one's context.
  for (MemoryContext it = CacheMemoryContext->firstchild; it != nullptr; it = it->nextchild) {
    if (it->ident == debug_query_string) return static_cast<int64_t>(pgstat_get_my_query_id());
  }
  return 0;
}

int64_t query_id_of_held_cursor() {
  const PortalData* portal = ActivePortal;
  if (portal == nullptr || portal->strategy != PORTAL_ONE_SELECT || portal->stmts == NIL) return 0;
  return static_cast<int64_t>(linitial_node(PlannedStmt, portal->stmts)->queryId);
}

}  // namespace waitlab::postgres
