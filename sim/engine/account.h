// A run, step by step, for a person to read.
#pragma once

#include "sim/engine/operation.h"

namespace waitlab::sim {

struct AccountLine {
  // "load acquire ring->head = 3", or the remark. `name` is that of the variable, if it is known.
  [[nodiscard]] std::string what(std::string_view name = "") const;

  ThreadId thread = 0;
  uint32_t step = 0;   // 0 for a remark.
  std::string remark;  // On a step, it follows the operation's own words.
  Operation operation;
  uint64_t value = 0;   // That was loaded, or that the word holds after a write.
  bool failed = false;  // A compare-exchange, or an attempt on a lock.
  // For a load: the store that it read and, if that was not the newest, the newest value.
  StepId read_from;
  bool is_stale = false;
  uint64_t newest = 0;
};

}  // namespace waitlab::sim
