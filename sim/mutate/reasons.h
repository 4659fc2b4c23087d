// A file that says why certain mutants survive. docs/mutants.md has its format.
#pragma once

#include <map>

#include "sim/mutate/mutator.h"

namespace waitlab::sim::mutate {

struct Reason {
  bool is_equivalence = false;  // It argues that no caller could tell the mutant from the original.
  std::string text;
};

// By the name of the mutant.
using Reasons = std::map<std::string, Reason>;

// Throws InputError, also for a name that none of `mutants` has.
Reasons parse_reasons(std::string_view text, const std::string& file_name,
                      const std::vector<Mutant>& mutants);

}  // namespace waitlab::sim::mutate
