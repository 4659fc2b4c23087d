// Runs N schedules of the production ring, checked, with weak memory and explore's two samplers.
#include <cstdlib>

#include "properties/sim/bare_ring.h"

int main(int argc, char** argv) {
  using namespace waitlab::sim;
  const uint64_t schedule_count = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 0;
  Plan plan = {.expected_step_count = 80};
  for (uint64_t seed = 0; seed < schedule_count; ++seed) {
    plan.choices = Choices(seed);
    plan.strategy = plan.choices.chance(1, 2) ? Plan::Strategy::kPct : Plan::Strategy::kRandom;
    if (!snapshot_bare_ring(plan).is_right) return 1;
  }
  return 0;
}
