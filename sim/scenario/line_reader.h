// Reads the words of one scenario line. Mistakes are InputErrors without a file or line, which the
// caller adds.
#pragma once

#include <unordered_map>

#include "sim/scenario/grammar.h"

namespace waitlab::sim {

using NameIndex = std::unordered_map<std::string, uint32_t>;

// What the words of a line may refer to.
struct Names {
  EventCatalog& events;
  const NameIndex& statements;
  const NameIndex& actors;
};

// `words` as one of the section's forms.
Step read_step(Section section, const Words& words, const Names& names);
// The words that a line of this section can begin with.
Words first_words(Section section);

// `what` names the kind of word in a message.
uint32_t read_choice(std::string_view word, std::span<const std::string_view> choices,
                     std::string_view what);
uint32_t read_name(std::string_view word, const NameIndex& names, std::string_view what);
uint64_t read_number(std::string_view word, uint64_t min, uint64_t max);
Duration read_duration(std::string_view word);

}  // namespace waitlab::sim
