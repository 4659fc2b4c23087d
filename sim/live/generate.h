// Scenarios for an extension of which nothing is known but its surface.
//
// Each scenario first draws a few of the extension's functions and settings, and some kinds of
// ordinary work, and then has every client use only those. Bugs need two clients in the same code.
#pragma once

#include "sim/engine/choices.h"
#include "sim/live/surface.h"

namespace waitlab::sim::live {

inline constexpr uint32_t kGeneratedClientsMax = 3;

// The text of a scenario. All have the same setup, so that one server plays them all.
std::string generate_scenario_text(const Surface& surface, Choices& choices);

}  // namespace waitlab::sim::live
