// The exact rule: charges a wait to its true owner, or to <unattributed>. It never guesses.
#pragma once

#include <vector>

#include "hooks/attribute/account.h"

namespace waitlab {

// One top-level statement, run once.
struct Execution {
  int32_t pid = 0;
  int64_t seq = 0;  // As in its accounts.
  std::optional<int64_t> query_id;
  // The time that the backend spent on it in all phases, without pauses between its messages.
  int64_t elapsed_ns = 0;
  // The part of that which no wait covers: CPU time, but also run-queue time and untimed waits.
  int64_t uncovered_ns = 0;
  bool failed = false;  // Its client got an error, or a cancellation, in place of its result.
  bool whole = true;    // False if records of it were lost or it had not ended: times are too low.
};

// Returns the executions in order of pid and seq.
std::vector<Execution> attribute_by_exact_rule(const Trace& trace, ChargeSink& sink);

}  // namespace waitlab
