// Tries every execution of one scenario. docs/proofs.md says what that proves.
#pragma once

#include "sim/engine/weakening.h"
#include "sim/search/campaign.h"
#include "sim/search/trial.h"

namespace waitlab::sim {

struct Proof {
  enum class Verdict : uint8_t { kProved, kViolated, kIncomplete };

  Verdict verdict = Verdict::kIncomplete;
  uint64_t execution_count = 0;
  uint64_t schedule_count = 0;  // That were run to find them.
  uint64_t order_count = 0;     // In which they were checked.
  double share_done = 0;        // A rough guess, from the shape of the tree so far.
  std::vector<VerdictCounts> verdicts{properties().size()};
  std::vector<Weakening> orders;  // Each order and fence that was met, with `to` equal to `from`.
  std::optional<Failure> failure;
  std::string obstacle;  // Why it is incomplete.
};

// Of the options, it uses the host, the scenario, the bound on faults, `weakening` and `counts`; of
// the campaign, the jobs and the time. Throws InputError for a scenario that cannot be proved.
Proof prove(const Campaign& campaign, TrialOptions options,
            const std::function<void(const Proof&)>& show_progress = nullptr);

// Whether one order or fence is needed by some proof.
struct Need {
  Weakening weakening;
  Proof::Verdict verdict = Proof::Verdict::kProved;  // kProved if none of them needs it.
  size_t proof = 0;                                  // These two: the first that does.
  std::string property;
};

// Tries each order that the proofs met, one step weaker, alone. REQUIRES: they all hold.
std::vector<Need> find_needs(const Campaign& campaign, std::span<const TrialOptions> options,
                             std::span<const Proof> proofs);

}  // namespace waitlab::sim
