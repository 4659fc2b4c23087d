// Stated statements as SQL that any server runs. A stated wait becomes a pg_sleep(), placed where
// the server evaluates it at that stage without running a statement of its own.
#pragma once

#include "sim/scenario/scenario.h"

namespace waitlab::sim {

// The smallest ring that a server can have: 8kB.
inline constexpr uint32_t kServerRingRecordsMin = 256;

struct PlainStatement {
  std::string sql;
  std::vector<std::string> parameters;  // Of the type `nap`, for its bind stage.
  bool needs_warm_up = false;  // Its trigger would otherwise be analysed while it is traced.
};

struct PlainSql {
  std::string schema;
  std::vector<PlainStatement> statements;  // As in the scenario.
};

// If `fills_ring`, each repeated wait is repeated until it fills the smallest ring. Throws
// InputError, naming the statement and its line, for what plain SQL cannot do.
PlainSql plain_sql_of(const Scenario& scenario, bool fills_ring);

// What a stated wait or pause lasts, for pg_sleep() and for Perl.
std::string seconds_text(Duration duration);

}  // namespace waitlab::sim
