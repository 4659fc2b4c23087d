// The search for mutants of hooks/attribute, which no subject contains: build.sh links each of them
// into this program. It tries seeds 1 to COUNT, and reports in the words of `waitlab explore`.
#include <cstdlib>
#include <iostream>

#include "sim/model/model_host.h"
#include "sim/search/trial.h"
#include "sim/subject/loader.h"

int main(int argc, char** argv) {
  using namespace waitlab::sim;
  const uint64_t seed_count = argc == 2 ? std::strtoull(argv[1], nullptr, 10) : 0;
  if (seed_count == 0) {
    std::cerr << "usage: search_attribution COUNT\n";
    return 2;
  }
  ModelHost host(load_subject(""));
  for (uint64_t seed = 1; seed <= seed_count; ++seed) {
    const std::optional<Violation> failure = AttributionCase(Choices(seed)).check(host).failure();
    if (!failure) continue;
    std::cout << "seed " << seed << " fails\nFAILED " << failure->property << ": "
              << failure->detail << '\n';
    return 1;
  }
  return 0;
}
