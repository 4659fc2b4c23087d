// Decides which thread runs, and keeps virtual time. It runs nothing: each call that may change the
// running thread returns the new one, and the host hands over to that fiber or process.
//
// Without a strategy a thread runs until it blocks, and the one that wakes first is next.
#pragma once

#include <absl/functional/function_ref.h>

#include <functional>

#include "sim/engine/strategies.h"
#include "sim/support/check.h"

namespace waitlab::sim {

inline constexpr int64_t kForever = INT64_MAX;

class Scheduler {
 public:
  static constexpr uint32_t kThreadsMax = 256;  // With a strategy, kSearchThreadsMax.

  // `on_deviation` is for a caller that must know a schedule even if the run never ends.
  void reset(Strategy* strategy, std::function<void(const Deviation&)> on_deviation = nullptr);
  // From here on, nothing is asked of the strategy.
  void drop_strategy() { strategy_ = nullptr; }

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] int64_t now_ns() const { return now_ns_; }
  [[nodiscard]] ThreadId current() const { return current_; }
  [[nodiscard]] StepId current_step() const { return {current_, steps_[current_]}; }
  [[nodiscard]] bool is_alive(ThreadId id) const {
    return id < thread_count_ && wakes_ns_[id] != kEnded;
  }
  // Whether the current thread was chosen only because every thread is blocked for good.
  [[nodiscard]] bool is_stuck() const {
    return current_ != kNoThread && wakes_ns_[current_] == kForever;
  }

  // A thread that is started again goes on counting its steps. REQUIRES: it is not alive.
  void start(ThreadId id, int64_t at_ns);
  void wake(ThreadId id, int64_t at_ns);

  // These three return kNoThread once every thread has ended.
  ThreadId begin() { return next_in_line(); }
  ThreadId block_until(int64_t deadline_ns) { return give_way(deadline_ns); }
  ThreadId end() { return give_way(kEnded); }

  // The current thread is about to do this, once it next runs.
  ThreadId step(const Operation& operation) {
    ++steps_[current_];
    if (!has_question()) return current_;
    const ThreadId chosen = strategy_->preempt(point(operation), able_);
    if (chosen != current_) preempt_for(chosen);
    return chosen;
  }

  // How many of the newest stores this access misses. It may miss up to `max`, but only where
  // `allows` says so, as that must of 0.
  uint32_t staleness(
      const Operation& access, uint32_t max,
      absl::FunctionRef<bool(uint32_t)> allows = [](uint32_t) { return true; });
  bool fails_spuriously(const Operation& exchange);
  // Whether this fault strikes at the current step.
  bool strikes(const Operation& operation, FaultId fault);

 private:
  static constexpr uint64_t kEnded = UINT64_MAX;  // As a time to wake, later than kForever.

  [[nodiscard]] Point point(const Operation& of) const { return {current_, steps_[current_], of}; }
  [[nodiscard]] bool has_question() const {
    return strategy_ != nullptr && (strategy_->is_always_asked ? able_ : able_ & (able_ - 1)) != 0;
  }
  void deviate(Decision decision, uint32_t value);
  void preempt_for(ThreadId chosen);
  ThreadId give_way(uint64_t wake_ns);
  ThreadId next_in_line();
  ThreadId run(ThreadId id);
  void set_wake(ThreadId id, uint64_t wake_ns);

  Strategy* strategy_ = nullptr;
  std::function<void(const Deviation&)> on_deviation_;
  Schedule schedule_;
  int64_t now_ns_ = 0;
  ThreadId current_ = kNoThread;
  uint32_t thread_count_ = 0;
  ThreadSet able_ = 0;  // Those that are not blocked for good. A sleeper is able.
  std::array<uint64_t, kThreadsMax> wakes_ns_{};
  std::array<uint32_t, kThreadsMax> steps_{};
};

}  // namespace waitlab::sim
