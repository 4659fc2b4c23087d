// A run as a graph: each thread's steps, the store that each load read, and the order of each
// word's stores. All the runs that differ only in the order of steps that commute are one
// execution.
#pragma once

#include <span>
#include <vector>

#include "sim/engine/operation.h"

namespace waitlab::sim {

using StepIndex = uint32_t;  // Into Execution::steps.
inline constexpr StepIndex kNoStep = UINT32_MAX;

struct Execution {
  static constexpr uint32_t kNowhere = UINT32_MAX;

  struct Step {
    ThreadId thread;
    uint32_t number;  // In its thread, from 1.
    Operation operation;
    uint32_t place = kNowhere;   // The word, lock or state that it uses.
    StepIndex source = kNoStep;  // The store that it reads.
    bool writes = false;
    bool is_spurious = false;
  };
  // `from` must run before `to`, which is in another thread.
  struct Cause {
    StepIndex from;
    StepIndex to;
  };
  struct Fault {
    bool operator==(const Fault&) const = default;

    ThreadId thread;
    uint32_t offer;  // How many the thread had been offered before it.
  };

  // For each thread, how many of its steps must run before this one, or are this one.
  [[nodiscard]] std::span<const uint32_t> past_of(StepIndex step) const {
    return std::span(pasts).subspan(size_t{step} * thread_count, thread_count);
  }

  uint32_t thread_count = 0;
  std::vector<Step> steps;  // In one order in which they can run.
  std::vector<Cause> causes;
  std::vector<uint32_t> pasts;
  std::vector<Fault> faults;
  // By place, in modification order. Lists past those in use are empty.
  std::vector<std::vector<StepIndex>> stores;
};

}  // namespace waitlab::sim
