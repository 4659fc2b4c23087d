// A private copy of the user's folder, in which one mutant after another is built and searched.
//
// The copy stays where it is and keeps what was built, so a build tool redoes only what an edit
// touches, and a path in the object code is the same for the original and for each mutant.
#pragma once

#include "sim/mutate/mutator.h"
#include "sim/mutate/recipe.h"
#include "sim/search/campaign.h"

namespace waitlab::sim::mutate {

enum class Fate : uint8_t {
  kKilled,
  kSurvived,
  kLeftOut,   // It is in code that the library does not contain, so it survives too.
  kSameCode,  // The compiler made of it what it made of the original.
  kNotBuilt,
  kUntried,
};

struct Outcome {
  Fate fate = Fate::kUntried;
  // These three are of the search, if there was one. It ends with the seed that kills.
  uint64_t seed_count = 0;
  absl::Duration cpu_time;
  std::string property;
};

class Workshop {
 public:
  // `place` is a new folder. Throws InputError.
  Workshop(const Recipe& recipe, const std::filesystem::path& place);

  // Of every source file.
  [[nodiscard]] std::vector<Mutant> mutants() const;
  // These two build the unedited code first, if need be, and throw InputError if that fails.
  Outcome try_original(const Campaign& search);
  Outcome try_mutant(const Mutant& mutant, const Campaign& search);

 private:
  const std::string& original_code();
  // Nothing, if it does not build.
  std::optional<std::string> code_with(const std::string& file, const std::string& text);
  [[nodiscard]] Outcome search_last_build(const Campaign& search) const;

  const Recipe& recipe_;
  Workplace place_;
  std::optional<std::string> original_code_;
};

}  // namespace waitlab::sim::mutate
