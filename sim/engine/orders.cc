#include "sim/engine/orders.h"

#include <utility>

namespace waitlab::sim {
namespace {

// What should run before each step, in other threads. Besides its causes, that is for a store
// whatever would be stale if it came later: the store that it replaces, and the loads of that.
class Precedence {
 public:
  explicit Precedence(const Execution& execution) : firsts_(execution.steps.size(), kNoStep) {
    for (const Execution::Cause& cause : execution.causes) add(cause.from, cause.to);
    std::vector<StepIndex> replaced_by(execution.steps.size(), kNoStep);
    for (const std::vector<StepIndex>& stores : execution.stores) {
      for (size_t i = 1; i < stores.size(); ++i) replaced_by[stores[i - 1]] = stores[i];
    }
    for (StepIndex index = 0; index < execution.steps.size(); ++index) {
      const Execution::Step& step = execution.steps[index];
      if (!step.operation.is_on_word() || execution.stores[step.place].empty()) continue;
      const StepIndex next = step.writes              ? replaced_by[index]
                             : step.source != kNoStep ? replaced_by[step.source]
                                                      : execution.stores[step.place][0];
      if (next != kNoStep && execution.steps[next].thread != step.thread) add(index, next);
    }
  }

  template <typename Take>
  void each_before(StepIndex step, Take take) const {
    for (uint32_t link = firsts_[step]; link != kNoStep; link = links_[link].next) {
      take(links_[link].from);
    }
  }

 private:
  struct Link {
    StepIndex from;
    uint32_t next;
  };

  void add(StepIndex from, StepIndex to) {
    links_.push_back({from, firsts_[to]});
    firsts_[to] = static_cast<uint32_t>(links_.size() - 1);
  }

  std::vector<uint32_t> firsts_;
  std::vector<Link> links_;
};

// For each thread, a number of its steps.
using Frontier = std::vector<uint32_t>;

class OrderMaker {
 public:
  explicit OrderMaker(const Execution& execution)
      : execution_(execution), precedence_(execution), steps_of_(execution.thread_count) {
    for (StepIndex index = 0; index < execution.steps.size(); ++index) {
      const Execution::Step& step = execution.steps[index];
      steps_of_[step.thread].push_back(index);
      if (step.operation.kind == Operation::Kind::kEnterRead) {
        reads_.push_back({step.thread, step.number, step.number});
        reading_threads_ |= thread_bit(step.thread);
      }
    }
    for (Read& read : reads_) measure(read);
  }

  std::vector<StepOrder> make_all() {
    std::vector<StepOrder> orders;
    for (ThreadId reader = 0; reader < steps_of_.size(); ++reader) {
      bool can_be_later = (reading_threads_ & thread_bit(reader)) != 0;
      for (uint32_t call_count = 0; can_be_later; ++call_count) {
        can_be_later = make(reader, call_count);
        if (std::ranges::count(orders, order_) == 0) orders.push_back(order_);
      }
    }
    return orders;
  }

 private:
  struct Read {
    ThreadId thread;
    uint32_t first;  // Its steps' numbers.
    uint32_t last;
    Frontier needed;   // By its end,
    Frontier allowed;  // and before its beginning, if nothing is to be stale.
  };

  [[nodiscard]] const Execution::Step& step_at(ThreadId thread, uint32_t number) const {
    return execution_.steps[steps_of_[thread][number - 1]];
  }
  // Whether the thread is between two calls once it has taken so many steps.
  [[nodiscard]] bool is_between_calls(ThreadId thread, uint32_t count) const {
    if (count == steps_of_[thread].size()) return true;
    const Operation::Kind next = step_at(thread, count + 1).operation.kind;
    return next >= Operation::Kind::kReadState && next <= Operation::Kind::kEnterRead;
  }

  void measure(Read& read) const {
    while (!is_between_calls(read.thread, read.last)) ++read.last;
    read.needed = Frontier(steps_of_.size());
    need(read.needed, read.thread, read.last);

    for (const std::vector<StepIndex>& steps : steps_of_)
      read.allowed.push_back(uint32_t(steps.size()));
    read.allowed[read.thread] = read.first - 1;
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (StepIndex index = 0; index < execution_.steps.size(); ++index) {
        const Execution::Step& step = execution_.steps[index];
        precedence_.each_before(index, [&](StepIndex from) {
          const Execution::Step& earlier = execution_.steps[from];
          if (earlier.number <= read.allowed[earlier.thread] ||
              step.number > read.allowed[step.thread])
            return;
          read.allowed[step.thread] = step.number - 1;
          has_changed = true;
        });
      }
    }
  }

  void need(Frontier& needed, ThreadId thread, uint32_t count) const {
    while (needed[thread] < count) {
      precedence_.each_before(steps_of_[thread][needed[thread]++], [&](StepIndex from) {
        need(needed, execution_.steps[from].thread, execution_.steps[from].number);
      });
    }
  }

  // Returns whether a larger `call_count` would give another order.
  bool make(ThreadId reader, uint32_t call_count) {
    order_.clear();
    done_.assign(steps_of_.size(), 0);
    is_under_way_.assign(steps_of_.size(), false);
    bool can_be_later = false;
    for (const Read& read : reads_) {
      if (read.thread != reader) continue;
      // Other readers first, so that what they ask for is asked as early as can be.
      for (const bool of_readers : {true, false}) {
        for (ThreadId other = 0; other < steps_of_.size(); ++other) {
          if (other == reader || ((reading_threads_ & thread_bit(other)) != 0) != of_readers)
            continue;
          can_be_later |= run_ahead(other, read, call_count);
        }
      }
      run_up_to(reader, read.last);
    }
    for (ThreadId thread = 0; thread < steps_of_.size(); ++thread) {
      run_up_to(thread, static_cast<uint32_t>(steps_of_[thread].size()));
    }
    return can_be_later;
  }

  // Returns whether the thread could finish yet another call before the read.
  bool run_ahead(ThreadId thread, const Read& read, uint32_t call_count) {
    uint32_t count = std::min(read.needed[thread], read.allowed[thread]);
    uint32_t boundary_count = 0;
    for (uint32_t next = count; next <= read.allowed[thread]; ++next) {
      if (!is_between_calls(thread, next)) continue;
      if (boundary_count++ > call_count) break;
      count = next;
    }
    run_up_to(thread, count);
    return boundary_count > call_count + 1;
  }

  void run_up_to(ThreadId thread, uint32_t count) {
    if (done_[thread] >= count) return;
    is_under_way_[thread] = true;
    for (; done_[thread] < count; ++done_[thread]) {
      const StepIndex index = steps_of_[thread][done_[thread]];
      precedence_.each_before(index, [&](StepIndex from) {
        // Only weak memory gives such a cycle, and then something has to be stale.
        if (needs_step_under_way(from)) return;
        run_up_to(execution_.steps[from].thread, execution_.steps[from].number);
      });
      order_.push_back(index);
    }
    is_under_way_[thread] = false;
  }

  [[nodiscard]] bool needs_step_under_way(StepIndex step) const {
    for (ThreadId thread = 0; thread < steps_of_.size(); ++thread) {
      if (is_under_way_[thread] && execution_.past_of(step)[thread] > done_[thread]) return true;
    }
    return false;
  }

  const Execution& execution_;
  const Precedence precedence_;
  std::vector<std::vector<StepIndex>> steps_of_;  // By thread.
  std::vector<Read> reads_;
  ThreadSet reading_threads_ = 0;
  StepOrder order_;
  Frontier done_;
  std::vector<bool> is_under_way_;
};

}  // namespace

std::vector<StepOrder> strictest_orders(const Execution& execution) {
  return OrderMaker(execution).make_all();
}

Follower::Follower(const Execution& execution, const StepOrder& order)
    : execution_(execution),
      order_(order),
      has_run_(execution.steps.size()),
      announced_(execution.thread_count),
      offer_counts_(execution.thread_count) {
  is_always_asked = true;
}

ThreadId Follower::preempt(const Point& point, ThreadSet able) {
  announced_[point.thread] = &point.operation;
  has_strayed_ |= position_ == order_.size();
  return resume(point, able, point.thread);
}

ThreadId Follower::resume(const Point& /*point*/, ThreadSet able, ThreadId usual) {
  if (has_strayed_ || position_ == order_.size()) return usual;
  const Execution::Step& step = execution_.steps[order_[position_]];
  const Operation* announced = std::exchange(announced_[step.thread], nullptr);
  has_strayed_ = (able & thread_bit(step.thread)) == 0 ||
                 (announced != nullptr && (announced->kind != step.operation.kind ||
                                           announced->site.line != step.operation.site.line));
  if (announced != nullptr) has_run_[order_[position_++]] = true;
  return has_strayed_ ? usual : step.thread;
}

uint32_t Follower::staleness(const Point& /*point*/, uint32_t max) {
  if (has_strayed_) return 0;
  const StepIndex index = order_[position_ - 1];
  const Execution::Step& step = execution_.steps[index];
  const std::vector<StepIndex>& stores = execution_.stores[step.place];
  uint32_t age = 0;
  for (size_t i = stores.size(); i-- > 0 && stores[i] != index && stores[i] != step.source;) {
    age += has_run_[stores[i]] ? 1 : 0;
  }
  has_strayed_ = age > max;
  return std::min(age, max);
}

bool Follower::fails_spuriously(const Point& /*point*/) {
  return !has_strayed_ && execution_.steps[order_[position_ - 1]].is_spurious;
}

bool Follower::fault(const Point& point, FaultId /*fault*/) {
  const Execution::Fault offer = {point.thread, offer_counts_[point.thread]++};
  return std::ranges::count(execution_.faults, offer) != 0;
}

}  // namespace waitlab::sim
