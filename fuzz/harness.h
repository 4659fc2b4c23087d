// What every fuzz target shares. docs/fuzzing.md lists the targets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "sim/check/invariants.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace waitlab::fuzz {

// Ends the process, so that the engine keeps the input.
[[noreturn]] void fail(std::string_view what);

inline void require(bool holds, std::string_view what_is_wrong) {
  if (!holds) fail(what_is_wrong);
}

// Shows the engine which probes a run reached, and fails if it broke an invariant.
void report(const sim::Findings& findings);

}  // namespace waitlab::fuzz
