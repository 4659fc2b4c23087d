// What `mutate` finds: a score, and the mutants that the search cannot tell from the original.
#pragma once

#include <ostream>

#include "sim/mutate/mutate.h"

namespace waitlab::report {

struct MutateReport : sim::mutate::Results {
  // With a file of reasons, each survivor needs one, and no mutant that has one may be killed.
  [[nodiscard]] bool passes() const;

  bool has_reasons = false;
  bool interrupted = false;
};

void print_text(const MutateReport& report, std::ostream& out);
void print_json(const MutateReport& report, std::ostream& out);

}  // namespace waitlab::report
