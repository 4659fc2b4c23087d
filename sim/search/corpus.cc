#include "sim/search/corpus.h"

namespace waitlab::sim {

// A scenario is drawn from the first part of an input, and its schedule from the end backwards.
constexpr uint32_t kScenarioInputBytes = 320;
constexpr uint32_t kInputBytes = 768;

Corpus::Input Corpus::input_for(uint64_t number) const {
  Choices choices(number);
  Input input(kInputBytes);
  if (inputs_.empty() || choices.chance(1, 4)) {
    for (uint8_t& byte : input) byte = static_cast<uint8_t>(choices.below(256));
    return input;
  }
  // What was found late is rare, and so worth more.
  const auto count = static_cast<uint32_t>(inputs_.size());
  const uint32_t first_pick = choices.below(count);
  input = inputs_[std::max(first_pick, choices.below(count))];
  do {
    mutate(input, choices);
  } while (choices.chance(1, 2));
  return input;
}

void Corpus::mutate(Input& input, Choices& choices) const {
  const uint32_t reach = choices.below(1 + choices.below(kScenarioInputBytes));
  const auto place = choices.chance(1, 2) ? input.begin() + reach : input.end() - 1 - reach;
  const auto middle = input.begin() + kScenarioInputBytes;
  const auto any_byte = [&] { return static_cast<uint8_t>(choices.below(256)); };
  switch (choices.below(6)) {
    case 0: *place = any_byte(); break;
    case 1: *place = static_cast<uint8_t>(choices.chance(1, 2) ? *place + 1 : *place - 1); break;
    case 2: std::generate(middle, input.end(), any_byte); break;
    // These two keep the run as it was up to some decision.
    case 3: std::generate(std::min(place, middle), std::max(place, middle), any_byte); break;
    case 4: std::generate(middle, input.end() - reach, any_byte); break;
    default:
      std::copy_n(choices.one_of(inputs_).begin() + reach, kScenarioInputBytes - reach,
                  input.begin() + reach);
  }
}

std::vector<uint32_t> Corpus::news_in(std::vector<uint32_t> features) const {
  std::erase_if(features, [&](uint32_t it) { return features_.contains(it); });
  return features;
}

void Corpus::offer(uint64_t number, const std::vector<uint32_t>& news) {
  const size_t known_count = next_features_.size();
  next_features_.insert(news.begin(), news.end());
  if (next_features_.size() != known_count) next_inputs_.push_back(input_for(number));
}

void Corpus::end_generation() {
  inputs_.insert(inputs_.end(), next_inputs_.begin(), next_inputs_.end());
  features_.insert(next_features_.begin(), next_features_.end());
  next_inputs_.clear();
  next_features_.clear();
}

}  // namespace waitlab::sim
