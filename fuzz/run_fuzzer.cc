// Whole simulated runs. WAITLAB_FUZZ_FOCUS says of what kind.
#include "fuzz/harness.h"
#include "sim/search/trial.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace waitlab;
  const sim::Trial trial = sim::run_trial(
      sim::Choices({data, size}),
      {.host = &fuzz::linked_host(), .focus = sim::Focus::WAITLAB_FUZZ_FOCUS, .schedules_max = 1});
  fuzz::report(trial.probes,
               trial.failure ? std::optional(trial.failure->violation) : std::nullopt);
  return 0;
}
