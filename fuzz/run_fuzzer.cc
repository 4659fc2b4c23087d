// Whole simulated runs. WAITLAB_FUZZ_FOCUS says of what kind.
#include "fuzz/harness.h"
#include "fuzz/whole_run.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace waitlab;
  fuzz::check_whole_run(sim::Choices({data, size}), sim::Focus::WAITLAB_FUZZ_FOCUS);
  return 0;
}
