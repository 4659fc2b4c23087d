// The production ring alone: one writer and one reader, with no recorder around it. It is small
// enough to exhaust, and is the workload on which the engine is compared with Relacy.
#pragma once

#include "sim/check/invariants.h"
#include "sim/check/oracle.h"
#include "sim/engine/choices.h"

namespace waitlab::sim {

struct RingWorkload {
  uint32_t capacity = 4;
  uint64_t first_position = 0;
  uint32_t prefill_count = 0;  // Records that are there before the threads start.
  uint32_t append_count = 6;
  uint32_t read_count = 1;  // Each read goes on from where the last one stopped.
  uint32_t read_limit = 8;
};

RingWorkload generate_ring_workload(Choices& choices);

// Keeps its buffers from run to run.
class RingRunner {
 public:
  explicit RingRunner(const RingWorkload& workload);
  Findings run(Strategy& strategy);
  // Of the last run.
  [[nodiscard]] const std::vector<TraceVisit>& reads() const { return reads_; }

 private:
  void append(size_t index);
  void read_all();

  const RingWorkload workload_;
  void* ring_ = nullptr;
  Tick last_tick_ = 0;
  TrueRing truth_;
  std::vector<TraceVisit> reads_;
};

}  // namespace waitlab::sim
