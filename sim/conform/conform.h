// Holds the model to a real server, one scenario at a time.
#pragma once

#include "sim/conform/comparison.h"

namespace waitlab::sim {

struct Conformance {
  enum class Status : uint8_t { kMatched, kMismatched, kSkipped };

  Status status = Status::kSkipped;
  std::string detail;  // The difference, or why it was skipped.
  uint32_t attempt_count = 0;
  RuleScore reference;
  RuleScore exact;
};

class ConformanceRig {
 public:
  struct Options {
    uint32_t model_version = 0;  // 0 for the server's own.
    // Shortens long waits and pauses where the order of events cannot depend on them.
    bool hurry = false;
  };

  // Starts a throwaway server. Throws InputError, as check() does if that server fails.
  explicit ConformanceRig(const Installation& installation)
      : major_(installation.major), server_(installation), player_(server_) {}

  Conformance check(Scenario scenario, const Options& options);

 private:
  uint32_t major_;
  ThrowawayServer server_;
  Player player_;
};

}  // namespace waitlab::sim
