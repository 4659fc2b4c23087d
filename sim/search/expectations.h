// A scenario's `expect` lines against what a run did.
#pragma once

#include "sim/check/judge.h"
#include "sim/history/history.h"

namespace waitlab::sim {

struct ExpectationResult {
  Expectation expected;
  Expectation actual;

  [[nodiscard]] bool holds() const { return expected == actual; }
};

// Those that apply to the scenario's server version. The run needs keep_notes.
std::vector<ExpectationResult> check_expectations(const History& history, const Judge& judge);

// The scenario's text with the failed expectations replaced by what happened, and all else kept.
// One that names a version where the expected one has none is added, and replaces nothing.
std::string rewrite_expectations(std::string_view text,
                                 const std::vector<ExpectationResult>& results);

}  // namespace waitlab::sim
