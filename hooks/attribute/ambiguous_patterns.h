// Finds the waits that lie in one of the reference rule's known ambiguous patterns. Such a wait's
// charge may well be right: the point is that the nine reference markers cannot tell.
#pragma once

#include <vector>

#include "hooks/attribute/ambiguity.h"
#include "hooks/trace/trace_source.h"

namespace waitlab {

// A marker can put waits in a pattern long after the rule has closed their account. So this is a
// pass of its own, which keeps a byte for each wait.
class AmbiguousPatterns {
 public:
  struct Label {
    Ambiguity pattern : 7;
    bool is_client_wait : 1;
  };

  explicit AmbiguousPatterns(TraceSource& trace);

  // A wait counts in one pattern at most. `index` counts the trace's waits from 0.
  [[nodiscard]] Ambiguity of_wait(size_t index) const { return labels_.at(index).pattern; }

 private:
  std::vector<Label> labels_;
};

}  // namespace waitlab
