// The search for mutants of hooks/attribute, which no subject contains: build.sh links each of them
// into this program. It tries seeds 1 to COUNT, and reports in the words of `waitlab explore`.
#include <cstdlib>
#include <iostream>

#include "sim/campaign/attribution_trial.h"

int main(int argc, char** argv) {
  using namespace waitlab::sim;
  const uint64_t seed_count = argc == 2 ? std::strtoull(argv[1], nullptr, 10) : 0;
  if (seed_count == 0) {
    std::cerr << "usage: search_attribution COUNT\n";
    return 2;
  }
  for (uint64_t seed = 1; seed <= seed_count; ++seed) {
    const Findings findings =
        run_attribution_case(draw_attribution_case(Choices(seed)), *waitlab_get_subject());
    if (!findings.violation) continue;
    std::cout << "seed " << seed << " fails\nFAILED " << findings.violation->name() << ": "
              << findings.violation->detail << '\n';
    return 1;
  }
  return 0;
}
