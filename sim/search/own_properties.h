// Users' properties, which see a history through the plain structs of <waitlab/testbed.h>.
#pragma once

#include <waitlab/testbed.h>

#include "sim/check/evidence.h"

namespace waitlab::sim {

testbed::History public_history(const Evidence& evidence);

// Adds those of a shared library. Throws InputError if it cannot be loaded, or has none.
void load_properties(const std::string& path);

}  // namespace waitlab::sim
