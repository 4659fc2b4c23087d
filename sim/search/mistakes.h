// Groups a rule's wrong answers by their cause.
#pragma once

#include "sim/check/judge.h"

namespace waitlab::sim {

struct Mistake {
  std::string name;
  std::string known;  // "A4" and the like, for those that the reference patch documents.
  std::string summary;
  bool is_typical = true;  // This instance would make a good example.
};

// REQUIRES: the charge is not right.
Mistake classify(const Judge& judge, const Charge& charge);

}  // namespace waitlab::sim
