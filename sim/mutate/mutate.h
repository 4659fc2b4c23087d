// Measures a search by the share of mechanical mutants that it kills. See docs/mutants.md.
#pragma once

#include "sim/mutate/reasons.h"
#include "sim/mutate/workshop.h"

namespace waitlab::sim::mutate {

struct MutateOptions {
  Recipe recipe;
  std::vector<std::string> prefixes;  // Of the names to try. None stands for all.
  size_t sample_size = SIZE_MAX;
  uint64_t sample_seed = 0;
  std::string reasons_file;  // Empty if there is none.
  std::string reasons_text;
};

struct Result {
  [[nodiscard]] bool is_alive() const {
    return outcome.fate == Fate::kSurvived || outcome.fate == Fate::kLeftOut;
  }

  Mutant mutant;
  std::optional<Reason> reason;
  Outcome outcome;
};

struct Results {
  size_t mutant_count = 0;  // Of the whole folder.
  std::vector<Result> chosen;
};

// A short search is enough to expose a reason that is plainly false.
inline constexpr uint64_t kExplainedSeedDivisor = 20;

// Each mutant is searched with the campaign's seeds, and its jobs and time are shared by all.
// Throws InputError, also if the unedited code fails.
Results try_mutants(const Campaign& campaign, const MutateOptions& options);

}  // namespace waitlab::sim::mutate
