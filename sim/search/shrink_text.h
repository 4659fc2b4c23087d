// Makes a scenario smaller for as long as it stays interesting. It edits the printed text and lets
// the parser reject what makes no sense, so it needs no knowledge of the language.
#pragma once

#include <functional>

#include "sim/scenario/scenario.h"

namespace waitlab::sim {

// Candidates have no schedule and no expectations. It gives up after `tries_max` of them.
Scenario shrink_text(Scenario scenario, const std::function<bool(const Scenario&)>& is_interesting,
                     uint32_t tries_max);

}  // namespace waitlab::sim
