// Groups a rule's wrong answers into kinds, and says what is wrong with each.
#pragma once

#include "sim/check/judge.h"
#include "sim/history/history.h"

namespace waitlab::sim {

struct Mistake {
  std::string name;
  std::string known;       // "A4" and the like, for those that the reference patch documents.
  std::string summary;     // Of one wait: its true owner, and the rule's answer.
  bool is_typical = true;  // That wait would make a good example.
};

// One of each kind. A kind has its name from docs/ambiguities.md only where the rule's answer is
// the reference rule's. Any other is named for the truth and the answer, as "execute-to-idle".
std::vector<Mistake> mistakes_of(const Scorecard& card, const JudgedTrace& trace,
                                 const History& history);

}  // namespace waitlab::sim
