// Sets what a real server recorded beside the model's run of the same scenario.
#pragma once

#include "sim/conform/client_oracle.h"

namespace waitlab::sim {

// Of the compared waits, with the durations that the server measured.
struct RuleScore {
  uint64_t wait_count = 0;
  uint64_t wrong_count = 0;
  int64_t wrong_ns = 0;
  int64_t unknown_ns = 0;
  ClientScore by_client;
};

struct Comparison {
  std::string difference;  // Empty if they match; only then are the rules scored.
  RuleScore reference;
  RuleScore exact;
};

struct ComparisonInput {
  const Scenario& scenario;
  const live::Rehearsal& model;
  const Judge& judge;  // Of the model's run, with rings that lost nothing.
  const stager::Program& program;
  const Performance& performance;
  uint32_t ring_records;  // The rules see only what a ring of this size would still hold.
};

Comparison compare_with_model(const ComparisonInput& input);

}  // namespace waitlab::sim
