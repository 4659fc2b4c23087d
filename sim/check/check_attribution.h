// Both rules against the truth.
#pragma once

#include "sim/check/invariants.h"
#include "sim/check/judge.h"
#include "sim/engine/choices.h"

namespace waitlab::sim {

// Records from `begin` up to `end` of one backend, by index, to take out of a run's trace.
struct Cut {
  size_t backend = 0;
  size_t begin = 0;
  size_t end = 0;
};

// A beginning, an end or a piece from the middle.
Cut draw_cut(const Trace& trace, Choices& choices);

// Each wait is charged once, by either rule. The exact rule is never wrong; and it answers for
// every transaction that is wholly in the trace, with its Parses. REQUIRES: judge.can_judge().
void check_attribution(const Run& run, const Judge& judge, Cut cut, Findings& findings);

}  // namespace waitlab::sim
