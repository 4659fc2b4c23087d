// Stated statements as SQL that any server runs. What brings a wait about is placed where the
// server evaluates it at the right stage, without running a statement of its own.
#pragma once

#include "sim/scenario/scenario.h"

namespace waitlab::sim {

// The smallest ring that a server can have: 8kB.
inline constexpr uint32_t kServerRingRecordsMin = 256;

// The smallest wal_buffers, which the ballast is made to overflow.
inline constexpr const char* kSmallWalBuffers = "32kB";

struct PlainParameter {
  std::string type;  // A domain whose check waits.
  std::string value;
};

struct PlainStatement {
  std::string sql;
  std::vector<PlainParameter> parameters;  // For its bind stage.
  bool needs_warm_up = false;  // Its trigger would otherwise be analysed while it is traced.
};

struct PlainSql {
  std::string schema;
  std::vector<PlainStatement> statements;  // As in the scenario.
};

struct PlainSqlOptions {
  bool fills_ring = false;     // Each repeated wait is repeated until it fills the smallest ring.
  uint32_t ballast = kNobody;  // From add_ballast().
};

// Throws InputError, naming the statement and its line, for what plain SQL cannot do.
PlainSql plain_sql_of(const Scenario& scenario, PlainSqlOptions options);

// What a stated wait or pause lasts, for pg_sleep() and for Perl.
std::string seconds_text(Duration duration);

}  // namespace waitlab::sim
