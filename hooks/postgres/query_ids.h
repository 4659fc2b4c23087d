// Finds the query id of a statement where the server or another extension withholds it.
#pragma once

#include "hooks/postgres/postgres_api.h"

namespace waitlab::postgres {

// Under compute_query_id = auto, has this process compute ids for as long as it wants them.
void want_query_ids(bool wanted);

// pg_stat_statements sets the id of a utility command to 0, so this computes it again.
int64_t utility_query_id(const PlannedStmt& statement, const char* text);

// The id of the prepared statement that is being bound, or 0 during any other message.
int64_t query_id_of_bind();
// For a row that is sent outside any executor: its query's id if a held cursor sends it, or else 0.
int64_t query_id_of_held_cursor();

}  // namespace waitlab::postgres
