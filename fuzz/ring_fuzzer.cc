// Interleavings of one writer and one reader on the bare ring.
#include "fuzz/harness.h"
#include "sim/ring/ring_trial.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace waitlab;
  fuzz::report(sim::run_ring_trial(sim::Choices({data, size})));
  return 0;
}
