// Runs a rule over a trace that is in memory, and turns its answer into one charge for each wait.
#pragma once

#include <vector>

#include "hooks/attribute/rule_scan.h"

namespace waitlab {

class WaitCharger final : public RuleSink {
 public:
  WaitCharger(const Trace& trace, ChargeSink& sink) : trace_(trace), sink_(sink) {}

  // `rule` has this object as its sink. Returns the executions in order of pid and seq.
  std::vector<Execution> run(RuleScan& rule);

  [[nodiscard]] Grain grain() const override { return Grain::kEachWait; }
  void close(const Account& account, bool failed, std::span<const Tally> tallies) override;
  void add_execution(const Execution& execution) override { executions_.push_back(execution); }

 private:
  void charge(const WaitPlace& place, const Account& account);

  const Trace& trace_;
  ChargeSink& sink_;
  const BackendTrace* current_ = nullptr;  // The one being scanned.
  std::vector<Execution> executions_;
};

}  // namespace waitlab
