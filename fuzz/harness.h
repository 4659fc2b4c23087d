// What every fuzz target shares. docs/fuzzing.md lists the targets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "sim/check/property.h"
#include "sim/model/model_host.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace waitlab::fuzz {

// Ends the process, so that the engine keeps the input.
[[noreturn]] void fail(std::string_view what);

inline void require(bool holds, std::string_view what_is_wrong) {
  if (!holds) fail(what_is_wrong);
}

// The model, with whichever subject is linked in.
sim::ModelHost& linked_host();

// Shows the engine which probes a run reached, and fails if it violated a property.
void report(sim::ProbeSet probes, const std::optional<sim::Violation>& violation);

}  // namespace waitlab::fuzz
