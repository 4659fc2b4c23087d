// The reference patch's attribution rule, mistakes included. docs/attribution.md lists them.
#pragma once

#include "hooks/attribute/account.h"

namespace waitlab {

// One forward pass over each backend's rows.
void attribute_by_reference_rule(const Trace& trace, ChargeSink& sink);

}  // namespace waitlab
