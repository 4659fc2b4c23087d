#include "sim/engine/scheduler.h"

#include <algorithm>

namespace waitlab::sim {

void Scheduler::reset(Strategy* strategy, std::function<void(const Deviation&)> on_deviation) {
  strategy_ = strategy;
  on_deviation_ = std::move(on_deviation);
  schedule_.clear();
  now_ns_ = 0;
  current_ = kNoThread;
  thread_count_ = 0;
  able_ = 0;
}

void Scheduler::start(ThreadId id, int64_t at_ns) {
  WAITLAB_CHECK(id < (strategy_ != nullptr ? kSearchThreadsMax : kThreadsMax));
  WAITLAB_CHECK(!is_alive(id));
  for (; thread_count_ <= id; ++thread_count_) {
    wakes_ns_[thread_count_] = kEnded;
    steps_[thread_count_] = 0;
  }
  set_wake(id, at_ns);
}

void Scheduler::wake(ThreadId id, int64_t at_ns) {
  if (is_alive(id) && static_cast<uint64_t>(at_ns) < wakes_ns_[id]) set_wake(id, at_ns);
}

void Scheduler::set_wake(ThreadId id, uint64_t wake_ns) {
  wakes_ns_[id] = wake_ns;
  able_ = wake_ns >= kForever ? able_ & ~thread_bit(id) : able_ | thread_bit(id);
}

void Scheduler::deviate(Decision decision, uint32_t value) {
  schedule_.push_back({decision, current_, steps_[current_], value});
  if (on_deviation_) on_deviation_(schedule_.back());
}

[[gnu::noinline]] void Scheduler::preempt_for(ThreadId chosen) {
  WAITLAB_CHECK((able_ & thread_bit(chosen)) != 0);
  deviate(Decision::kPreempt, chosen);
  wakes_ns_[current_] = now_ns_;
  run(chosen);
}

ThreadId Scheduler::give_way(uint64_t wake_ns) {
  WAITLAB_CHECK(is_alive(current_));
  set_wake(current_, wake_ns);
  ++steps_[current_];
  return next_in_line();
}

ThreadId Scheduler::next_in_line() {
  ThreadId usual = kNoThread;
  uint64_t earliest_ns = kEnded;
  for (ThreadId id = 0; id < thread_count_; ++id) {
    usual = wakes_ns_[id] < earliest_ns ? id : usual;
    earliest_ns = std::min(earliest_ns, wakes_ns_[id]);
  }
  if (current_ == kNoThread || !has_question()) return run(usual);

  const Operation block = {.kind = Operation::Kind::kBlock};
  const ThreadId chosen = strategy_->resume(point(block), able_, usual);
  WAITLAB_CHECK((able_ & thread_bit(chosen)) != 0);
  if (chosen != usual) deviate(Decision::kResume, chosen);
  return run(chosen);
}

ThreadId Scheduler::run(ThreadId id) {
  // Choosing a sleeper means that everyone else was kept off the CPU until it woke.
  if (id != kNoThread && wakes_ns_[id] < kForever) {
    now_ns_ = std::max(now_ns_, static_cast<int64_t>(wakes_ns_[id]));
  }
  return current_ = id;
}

uint32_t Scheduler::staleness(const Operation& access, uint32_t max,
                              absl::FunctionRef<bool(uint32_t)> allows) {
  uint32_t age = strategy_ != nullptr ? strategy_->staleness(point(access), max) : 0;
  WAITLAB_CHECK(age <= max);
  while (age != 0 && !allows(age)) --age;
  if (age != 0) deviate(Decision::kStale, age);
  return age;
}

bool Scheduler::fails_spuriously(const Operation& exchange) {
  if (strategy_ == nullptr || !strategy_->fails_spuriously(point(exchange))) return false;
  deviate(Decision::kSpurious, 0);
  return true;
}

bool Scheduler::strikes(const Operation& operation, FaultId fault) {
  if (strategy_ == nullptr || !strategy_->fault(point(operation), fault)) return false;
  deviate(Decision::kFault, fault);
  return true;
}

}  // namespace waitlab::sim
