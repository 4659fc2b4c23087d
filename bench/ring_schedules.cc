// Runs N schedules of the production ring, checked, with weak memory. With a second argument it
// switches as Relacy's random scheduler does, and otherwise as explore's two samplers do.
#include <cstdlib>

#include "properties/sim/bare_ring.h"

namespace {

using namespace waitlab::sim;

// At each step, either of the two threads; at each load, any store.
class CoinTosses final : public Strategy {
 public:
  ThreadId preempt(const Point& /*point*/, ThreadSet /*able*/) override {
    return choices_.below(2);
  }
  ThreadId resume(const Point& /*point*/, ThreadSet /*able*/, ThreadId usual) override {
    return usual;
  }
  uint32_t staleness(const Point& /*point*/, uint32_t max) override {
    return choices_.below(max + 1);
  }
  bool fault(const Point& /*point*/, FaultId /*fault*/) override { return false; }
  bool fails_spuriously(const Point& /*point*/) override { return false; }

 private:
  Choices choices_{uint64_t{1}};
};

}  // namespace

int main(int argc, char** argv) {
  const uint64_t schedule_count = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 0;
  CoinTosses tosses;
  Plan plan = {.expected_step_count = 80};
  for (uint64_t seed = 0; seed < schedule_count; ++seed) {
    plan.choices = Choices(seed);
    plan.strategy = plan.choices.chance(1, 2) ? Plan::Strategy::kPct : Plan::Strategy::kRandom;
    if (!(argc > 2 ? snapshot_bare_ring(tosses) : snapshot_bare_ring(*make_strategy(plan)))
             .is_right)
      return 1;
  }
  return 0;
}
