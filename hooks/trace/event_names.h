// What an event's name may be, for whoever makes one up and whoever reads one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hooks/trace/trace.h"

namespace waitlab {

// Why no trace may hold this name, if that is so.
std::optional<std::string> objection_to_name(std::string_view type, std::string_view event);

// A sentence for each unknown marker, and for each type that is nearly one which the rules act on.
std::vector<std::string> warnings_about_names(const NameTable& names);

}  // namespace waitlab
