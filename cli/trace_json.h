// The JSON forms of what is found in a trace. Query ids are strings, because they do not survive
// the doubles that most JSON readers use.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/statement_report.h"
#include "hooks/attribute/explanation.h"

namespace waitlab::cli {

struct ExplanationLimits {
  size_t slowest = 0;
  size_t steps = SIZE_MAX;    // Of each of the slowest requests.
  size_t entries = SIZE_MAX;  // Of each list of statements or events.
};

nlohmann::ordered_json explanation_json(const Trace& trace, const Explanation& explanation,
                                        const Captions& captions, const ExplanationLimits& limits);

}  // namespace waitlab::cli
