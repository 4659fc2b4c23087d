// Holds the model to a real server, one scenario at a time.
#pragma once

#include "sim/conform/comparison.h"
#include "sim/search/campaign.h"

namespace waitlab::sim {

struct ConformCase {
  std::string name;
  Scenario scenario;
  bool is_generated = false;  // Then a mismatch is shrunk.
};

struct Conformance {
  enum class Status : uint8_t { kMatched, kMismatched, kSkipped };

  Status status = Status::kSkipped;
  std::string detail;  // The difference, or why it was skipped.
  uint32_t attempt_count = 0;
  RuleScore reference;
  RuleScore exact;
  std::string name;
  bool is_generated = false;
  std::string scenario;  // If it mismatched.
};

// Starts a throwaway server for each of the campaign's jobs. Throws InputError if one fails.
void conform(const Campaign& campaign, Host& model, uint32_t model_version,
             const live::PgConfig& server,
             const std::function<ConformCase(uint64_t number)>& case_for,
             const std::function<void(const Conformance&)>& on_result);

}  // namespace waitlab::sim
