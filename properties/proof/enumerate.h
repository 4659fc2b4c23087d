// Runs threads that call the seam directly, in every execution.
#pragma once

#include <functional>

#include "sim/engine/enumerator.h"
#include "sim/subject/seam.h"

namespace waitlab::sim {

struct Enumeration {
  uint64_t schedule_count = 0;
  uint64_t execution_count = 0;
  uint64_t stuck_count = 0;
};

// Gives each thread of a run the same 64 zeroed bytes.
inline void run_threads(Strategy& strategy, uint32_t thread_count, bool is_causal,
                        const std::function<void(ThreadId, uint64_t* memory)>& body,
                        bool is_weak = true) {
  Engine& engine = Engine::instance();
  engine.reset({.strategy = &strategy,
                .thread_count = thread_count,
                .weak_memory = is_weak,
                .is_causal = is_causal});
  open_seam({});
  auto* memory = static_cast<uint64_t*>(engine.allocate(64, {}));
  for (ThreadId id = 0; id < thread_count; ++id) engine.spawn(id, 0, [&, id] { body(id, memory); });
  engine.run();
}

// `run` makes one run with the strategy. `take` is called after each that is an execution.
inline Enumeration enumerate(uint32_t thread_count, const std::function<void(Strategy&)>& run,
                             const std::function<void(const Execution&)>& take) {
  Enumerator enumerator(thread_count, /*faults_max=*/1);
  Enumeration counts;
  Path path;
  do {
    enumerator.begin(path);
    run(enumerator);
    ++counts.schedule_count;
    if (enumerator.ending() == Enumerator::Ending::kRedundant) continue;
    if (enumerator.ending() != Enumerator::Ending::kComplete) return ++counts.stuck_count, counts;
    ++counts.execution_count;
    take(enumerator.execution());
  } while (next_path(path, 0));
  return counts;
}

}  // namespace waitlab::sim
