// Scenario text to Scenario.
#pragma once

#include <string_view>

#include "sim/scenario/scenario.h"

namespace waitlab::sim {

inline constexpr size_t kScenarioBytesMax = size_t{4} << 20;

// Throws InputError, naming the file, the line and the cause.
Scenario parse_scenario(std::string_view text, std::string_view file_name);

}  // namespace waitlab::sim
