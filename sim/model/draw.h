// Random durations, in integer arithmetic so that every compiler and libm gives the same run.
#pragma once

#include "sim/engine/choices.h"
#include "sim/scenario/scenario.h"

namespace waitlab::sim {

// At most 23 times the mean. REQUIRES: the mean is no longer than a scenario can state.
int64_t draw_exponential(Choices& choices, int64_t mean_ns);

inline int64_t draw(Choices& choices, Duration duration) {
  constexpr uint32_t kGrains = 1 << 16;
  int64_t drawn_ns = duration.min_ns;
  if (duration.min_ns != duration.max_ns) {
    drawn_ns += (duration.max_ns - duration.min_ns) * choices.below(kGrains + 1) / kGrains;
  }
  return duration.tail_ns == 0 ? drawn_ns : drawn_ns + draw_exponential(choices, duration.tail_ns);
}

}  // namespace waitlab::sim
