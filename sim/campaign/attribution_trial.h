// One stream of choices, turned into an exchange whose trace both rules attribute: once whole, and
// once with some records taken out.
#pragma once

#include "sim/check/invariants.h"
#include "sim/engine/choices.h"
#include "sim/server/simulate.h"

namespace waitlab::sim {

// As Hunter::examine() takes them, so that a hunter can shrink a case that fails.
struct AttributionCase {
  Scenario exchange;
  uint64_t cut_seed = 0;
};

AttributionCase draw_attribution_case(Choices choices);
Findings run_attribution_case(const AttributionCase& drawn, const waitlab_subject& subject);

}  // namespace waitlab::sim
