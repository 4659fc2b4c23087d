// The limits of the exact rule that docs/attribution.md states, restated from the history.
#pragma once

#include "sim/check/judge.h"

namespace waitlab::sim {

// Which of them may leave this wait without an answer, or null.
const char* limit_of_exact_rule(const Judge& judge, const Charge& charge);

// Then the recorder may not list a Parse, and its execution's time lacks it.
bool may_have_unlisted_statements(const std::vector<Request>& requests);

// Then it may not list a portal, and its execution goes unnoticed.
bool may_have_unlisted_portals(const std::vector<Request>& requests);

}  // namespace waitlab::sim
