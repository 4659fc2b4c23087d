// An extension's own pg_wait_event_trace_by_statement(), as a rule that can be judged.
//
// Only the model knows whose each wait truly is. So the scenario is played twice: by the model, and
// by a real server with the extension. The two traces are lined up, and what the extension says of
// a wait in its own trace is taken as its answer for the model's. A wait with no twin gets no
// answer.
#pragma once

#include "sim/check/judge.h"
#include "sim/live/host.h"

namespace waitlab::sim {

bool has_attribution_function(const live::LiveHost& server);

// The host must outlive the rule, which throws OverLimit for what a real server cannot play.
// REQUIRES: has_attribution_function(server), and the scenarios are of that server's version.
NamedRule extension_rule(live::LiveHost& server);

}  // namespace waitlab::sim
