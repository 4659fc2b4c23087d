// Short names for owners and accounts, so that a person can compare a rule's answer with the truth.
#pragma once

#include "sim/check/judge.h"

namespace waitlab::sim {

class OwnerNames {
 public:
  OwnerNames(const Scenario& scenario, const Run& run, const Judge& judge);

  // "lookup", "lookup#2" where a client runs it more than once, "[bind a]" or "<idle>".
  [[nodiscard]] std::string owner(OwnerId id) const;
  // These two add the phase, if it is one of the truth's.
  [[nodiscard]] std::string truth(Label label) const;
  [[nodiscard]] std::string account(const Account& account) const;
  // Empty if query ids are off.
  [[nodiscard]] std::string statement_with(int64_t query_id) const;

 private:
  const Scenario& scenario_;
  const History& history_;
  const Judge& judge_;
  std::vector<uint32_t> ordinals_;  // By owner; 0 for the only execution of its statement.
  std::vector<int64_t> query_ids_;  // By statement.
};

}  // namespace waitlab::sim
