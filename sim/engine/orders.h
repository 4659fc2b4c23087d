// Properties ask when a read was made: what was due as it began, and what could be there as it
// ended. An execution does not say, so it is checked in each of the orders that ask the most.
//
// There is a series of them for each thread that reads. In the first, each of its reads is made as
// soon as all that it sees has happened. In each later one the other threads finish one more call
// first, until the read would have to go stale. The read itself is always as brief as it can be.
#pragma once

#include "sim/engine/execution.h"
#include "sim/engine/strategies.h"

namespace waitlab::sim {

using StepOrder = std::vector<StepIndex>;

// Empty if no thread reads.
std::vector<StepOrder> strictest_orders(const Execution& execution);

// Runs an execution again, in the given order.
class Follower final : public Strategy {
 public:
  // Both must outlive it.
  Follower(const Execution& execution, const StepOrder& order);

  // False if a thread did something else than it had, though it had read the same.
  [[nodiscard]] bool has_followed() const { return !has_strayed_ && position_ == order_.size(); }

  ThreadId preempt(const Point& point, ThreadSet able) override;
  ThreadId resume(const Point& point, ThreadSet able, ThreadId usual) override;
  uint32_t staleness(const Point& point, uint32_t max) override;
  bool fault(const Point& point, FaultId fault) override;
  bool fails_spuriously(const Point& point) override;

 private:
  const Execution& execution_;
  const StepOrder& order_;
  size_t position_ = 0;
  bool has_strayed_ = false;
  std::vector<bool> has_run_;
  std::vector<const Operation*> announced_;  // By thread, like the next.
  std::vector<uint32_t> offer_counts_;
};

}  // namespace waitlab::sim
