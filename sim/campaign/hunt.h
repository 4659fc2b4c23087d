// Finds the distinct ways in which an attribution rule is wrong.
#pragma once

#include <map>

#include "sim/campaign/mistakes.h"
#include "sim/engine/choices.h"

namespace waitlab::sim {

struct MistakeClass {
  Mistake mistake;
  uint64_t exchange_count = 0;  // In which it was seen.
  Scenario example;
};

class Hunter {
 public:
  Hunter(NamedRule rule, const waitlab_subject& subject)
      : rule_(std::move(rule)), subject_(subject) {}

  // The exact rule is judged again with a piece of the trace, which `cut_seed` picks, taken out.
  void examine(const Scenario& scenario, uint64_t cut_seed);
  // Documented kinds first, each with the shortest example that was seen, shrunk.
  std::vector<MistakeClass> finish();

  // Over whole traces.
  [[nodiscard]] int64_t wrong_ns() const { return wrong_ns_; }
  [[nodiscard]] int64_t unknown_ns() const { return unknown_ns_; }
  [[nodiscard]] uint64_t wait_count() const { return wait_count_; }

 private:
  struct Sighting {
    MistakeClass found;
    uint64_t cut_seed = 0;
    size_t size = SIZE_MAX;
  };

  std::vector<Mistake> mistakes_in(const Scenario& scenario, uint64_t cut_seed);

  const NamedRule rule_;
  const waitlab_subject& subject_;
  std::map<std::string, Sighting> sightings_;
  int64_t wrong_ns_ = 0;
  int64_t unknown_ns_ = 0;
  uint64_t wait_count_ = 0;
};

// A scenario file that explains the mistake in a comment.
std::string print_mistake(const MistakeClass& found);

}  // namespace waitlab::sim
