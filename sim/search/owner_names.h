// Short names for owners and accounts, so that a person can compare a rule's answer with the truth.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "sim/check/judge.h"

namespace waitlab::sim {

class OwnerNames {
 public:
  explicit OwnerNames(const Judge& judge);

  // "lookup", "lookup#2" where a client of a short scenario runs it more than once, "[bind a]" or
  // "<idle>".
  [[nodiscard]] std::string owner(Owner id) const;
  // These two add the phase, if it is one of the truth's.
  [[nodiscard]] std::string truth(Label label) const;
  [[nodiscard]] std::string account(const Account& account) const;

 private:
  const Judge& judge_;
  absl::flat_hash_map<const Request*, uint32_t>
      ordinals_;  // Not of the only execution of a statement.
};

}  // namespace waitlab::sim
