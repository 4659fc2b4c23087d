// The inputs of a guided search: strings of choices that reached something new, and their
// mutations.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <vector>

#include "sim/engine/choices.h"

namespace waitlab::sim {

// It changes only between generations, so an input depends on its number and on earlier
// generations, and not on which worker runs it or when.
class Corpus {
 public:
  using Input = std::vector<uint8_t>;

  [[nodiscard]] Input input_for(uint64_t number) const;
  // Those of `features` that no earlier generation reached.
  [[nodiscard]] std::vector<uint32_t> news_in(std::vector<uint32_t> features) const;

  // REQUIRES: in order of number.
  void offer(uint64_t number, const std::vector<uint32_t>& news);
  void end_generation();

 private:
  void mutate(Input& input, Choices& choices) const;

  std::vector<Input> inputs_;
  absl::flat_hash_set<uint32_t> features_;
  std::vector<Input> next_inputs_;
  absl::flat_hash_set<uint32_t> next_features_;
};

}  // namespace waitlab::sim
