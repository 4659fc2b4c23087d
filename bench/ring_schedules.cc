// Runs N schedules of the production ring, checked, with weak memory and explore's two samplers.
#include <cstdio>
#include <cstdlib>

#include "sim/engine/strategies.h"
#include "sim/ring/ring_workload.h"

int main(int argc, char** argv) {
  using namespace waitlab::sim;
  constexpr uint32_t kStepCount = 80;
  const uint64_t schedule_count = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 0;
  RingRunner runner({.capacity = 4, .append_count = 6});
  for (uint64_t seed = 0; seed < schedule_count; ++seed) {
    Choices choices(seed);
    Findings findings;
    if (choices.chance(1, 2)) {
      PctStrategy strategy(choices, kStepCount);
      findings = runner.run(strategy);
    } else {
      RandomStrategy strategy(choices);
      findings = runner.run(strategy);
    }
    if (!findings.violation) continue;
    std::fprintf(stderr, "%s\n", findings.violation->detail.c_str());
    return 1;
  }
  return 0;
}
