// The CSV that an outside rule writes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hooks/attribute/account.h"

namespace waitlab::sim {

inline constexpr std::string_view kRuleOutputName = "the rule command's output";

struct RuleTotal {
  size_t line = 0;
  std::string event;
  Account account;                  // Its pid is 0 if the row does not say.
  std::optional<int64_t> total_ns;  // From total_time_us, if that is there and is a number.
};

// Throws InputError, naming the line.
std::vector<RuleTotal> read_rule_answer(const std::string& output);

}  // namespace waitlab::sim
