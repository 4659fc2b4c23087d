// Each rule's score and answers beside the truth, gathered from the pieces of one run's trace.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "report/recording.h"
#include "sim/check/judge.h"

namespace waitlab::report {

class RuleLanes {
 public:
  // Unless it is empty, the shell command is judged as a third rule.
  RuleLanes(std::string rule_command, bool keeps_answers)
      : rule_command_(std::move(rule_command)), keeps_answers_(keeps_answers) {}

  void add(const sim::JudgedTrace& piece, const sim::NamedRule* another = nullptr);
  // Empty if nothing could be judged.
  [[nodiscard]] std::vector<RuleScore> scores() const;
  void draw(Recording& recording) const;

 private:
  struct PlacedAnswer {
    int32_t pid;
    int64_t seq;
    int64_t timestamp_ns;
    Answer answer;
  };
  struct Lane {
    RuleScore score;
    std::vector<PlacedAnswer> answers;
  };

  Lane& lane_named(const std::string& name);

  const std::string rule_command_;
  const bool keeps_answers_;
  std::vector<Lane> lanes_;  // The truth's is first.
  absl::flat_hash_map<std::string, uint32_t> owner_numbers_;
};

}  // namespace waitlab::report
