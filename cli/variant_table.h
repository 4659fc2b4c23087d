// A workload's variants as text: one column each, with the clients', the sampler's and the trace's
// views one above the other.
#pragma once

#include <iosfwd>
#include <nlohmann/json_fwd.hpp>

namespace waitlab::cli {

// `document` is what `run --format json` prints for a workload, so the two cannot disagree.
void print_variants(const nlohmann::ordered_json& document, std::ostream& out);

}  // namespace waitlab::cli
