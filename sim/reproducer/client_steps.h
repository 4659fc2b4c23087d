// A client's lines as steps for the reproducer's Perl client.
#pragma once

#include "sim/history/history.h"
#include "sim/reproducer/plain_sql.h"

namespace waitlab::sim {

// Each is a Perl list. Both throw InputError for a line that the client cannot do.
// `life` is its backend's in the model, and says which replies to await. REQUIRES: it has no loop.
std::vector<std::string> stated_steps(const Scenario& scenario, const Actor& client,
                                      const PlainSql& sql, const Life& life);
std::vector<std::string> sql_steps(const Scenario& scenario, const Actor& client);

}  // namespace waitlab::sim
