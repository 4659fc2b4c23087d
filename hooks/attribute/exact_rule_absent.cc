#include "hooks/attribute/exact_rule.h"
#include "hooks/trace/input_error.h"

namespace waitlab {

std::vector<Execution> attribute_by_exact_rule(const Trace&, ChargeSink&) {
  throw InputError("this build lacks the exact rule; use --rule reference");
}

}  // namespace waitlab
