// Reads the words of one scenario line. Mistakes are InputErrors without a file or line, which the
// caller adds.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "sim/scenario/grammar.h"

namespace waitlab::sim {

using NameIndex = absl::flat_hash_map<std::string, uint32_t>;

// What the words of a line may refer to.
struct Names {
  EventCatalog& events;
  const NameIndex& statements;
  const NameIndex& actors;
};

// `words` as whichever step of the variant begins with their first. For Header, ClientStep and
// ProcessStep.
template <typename Variant>
Variant read_step(const Words& words, const Names& names);
Action read_action(const Words& words, const Names& names);

// The words that those steps can begin with.
template <typename Variant>
const Words& first_words();

// `what` names the kind of word in a message.
uint32_t read_choice(std::string_view word, std::span<const std::string_view> choices,
                     std::string_view what);
uint32_t read_name(std::string_view word, const NameIndex& names, std::string_view what);
uint64_t read_number(std::string_view word, uint64_t min, uint64_t max);
Duration read_duration(std::string_view word);
// The free text of a line that has nothing else.
std::string read_text(const Words& words, std::string_view form);

void need_word_count(const Words& words, size_t count, std::string_view form);
void need_workload(const Scenario& scenario, std::string_view word);

}  // namespace waitlab::sim
