// The engine's shared accesses and locks.
#include "sim/engine/engine.h"

namespace waitlab::sim {

// Steps that are spread over many protected calls mean a large scenario, and no fault of the
// callee.
void Engine::run_out_of_steps() {
  if (current_->step_at_call > current_->step / 2) {
    is_too_long_ = true;
  } else {
    report(Hazard::Kind::kStuck,
           "took over 1,000,000 steps or 32,000 releases; is it spinning or retrying for ever?");
  }
  stop();
}

void Engine::preempt_for(ThreadId chosen) {
  schedule_.push_back({Decision::kPreempt, current_->id, current_->step, chosen});
  wakes_ns_[current_->id] = now_ns_;
  switch_to(*threads_[chosen]);
  if (stopping_) stop();
}

[[gnu::always_inline]] inline void Engine::step(bool synchronising) {
  Thread& self = *current_;
  const uint32_t number = ++self.step;
  if (number > kStepsMax || memory_.clock_is_full(self.id)) run_out_of_steps();
  if (several_are_able()) {
    const ThreadId chosen = options_.strategy->preempt({self.id, number, synchronising}, able_);
    if (chosen != self.id) preempt_for(chosen);
  }
  if (self.observer != nullptr) self.observer->before_step();
}

void Engine::judge(MemoryModel::Verdict verdict, Site site) {
  using Verdict = MemoryModel::Verdict;
  if (verdict == Verdict::kFine) return;
  if (verdict == Verdict::kRace) {
    return report(Hazard::Kind::kRace,
                  "is not synchronised, at " + site.text() + ", with " + memory_.conflict().text());
  }
  report(Hazard::Kind::kBadAccess,
         verdict == Verdict::kFreed
             ? "uses, at " + site.text() + ", memory that was freed at " + memory_.conflict().text()
             : "is misaligned or outside shared memory at " + site.text());
  stop();
}

[[gnu::always_inline]] inline MemoryModel::Location& Engine::locate(Word word, Site site) {
  MemoryModel::Location* location = nullptr;
  const MemoryModel::Verdict verdict = memory_.locate(current_->id, word, location);
  if (verdict != MemoryModel::Verdict::kFine) [[unlikely]] {
    judge(verdict, site);
  }
  if (location == nullptr) stop();
  return *location;
}

void Engine::tell(const char* verb, Order order, uint64_t value, Site site) {
  constexpr std::array<const char*, 5> kOrders = {" relaxed ", " acquire ", " release ",
                                                  " acq_rel ", " seq_cst "};
  account_.push_back({current_->id, current_->step,
                      verb + (kOrders[static_cast<size_t>(order)] + std::to_string(value)), site});
}

void Engine::pass(const char* what, Site site) {
  if (!searching_) return;
  step(true);
  if (options_.keep_account) account_.push_back({current_->id, current_->step, what, site});
}

uint64_t Engine::load(Word word, Order order, Site site) {
  if (!searching_) return word.read();
  step(order != Order::kRelaxed);
  Thread& self = *current_;
  MemoryModel::Location& location = locate(word, site);
  const uint32_t age_max = memory_.staleness_max(self.id, location, order);
  uint32_t age = 0;
  if (age_max != 0 && options_.weak_memory) {
    age = options_.strategy->staleness(point(order != Order::kRelaxed), age_max);
    if (age != 0) {
      schedule_.push_back({Decision::kStale, self.id, self.step, age});
      ++self.stale_load_count;
    }
  }
  const uint64_t value = memory_.load(self.id, location, age, order);
  if (options_.keep_account) [[unlikely]] {
    tell("load", order, value, site);
    if (age != 0) account_.back().what += ", STALE: newest is " + std::to_string(word.read());
  }
  return value;
}

void Engine::store(Word word, uint64_t value, Order order, Site site) {
  if (!searching_) return word.write(value);
  step(order != Order::kRelaxed);
  memory_.store(current_->id, locate(word, site), word, value, order, /*is_update=*/false);
  if (options_.keep_account) [[unlikely]] {
    tell("store", order, word.read(), site);
  }
}

uint64_t Engine::fetch_add(Word word, uint64_t delta, Order order, Site site) {
  if (!searching_) {
    const uint64_t old = word.read();
    word.write(old + delta);
    return old;
  }
  step(true);
  MemoryModel::Location& location = locate(word, site);
  const uint64_t old = memory_.load(current_->id, location, 0, order);
  memory_.store(current_->id, location, word, old + delta, order, /*is_update=*/true);
  if (options_.keep_account) tell("add", order, word.read(), site);
  return old;
}

bool Engine::compare_exchange(Word word, uint64_t expected, uint64_t desired, Order order,
                              Site site) {
  if (word.size == 4) expected = static_cast<uint32_t>(expected);
  if (!searching_) {
    const bool equal = word.read() == expected;
    if (equal) word.write(desired);
    return equal;
  }
  step(true);
  MemoryModel::Location& location = locate(word, site);
  const bool equal = memory_.load(current_->id, location, 0, order) == expected;
  if (equal) memory_.store(current_->id, location, word, desired, order, /*is_update=*/true);
  if (options_.keep_account) tell(equal ? "exchange" : "failed exchange", order, word.read(), site);
  return equal;
}

void Engine::fence(Order order, Site site) {
  if (!searching_) return;
  constexpr std::array<const char*, 5> kNames = {"fence relaxed", "fence acquire", "fence release",
                                                 "fence acq_rel", "fence seq_cst"};
  pass(kNames[static_cast<size_t>(order)], site);
  memory_.fence(current_->id, order);
}

void Engine::plain_access(const void* address, size_t size, bool write, Site site) {
  if (!searching_) return;
  pass(write ? "plain write" : "plain read", site);
  judge(memory_.plain_access(current_->id, address, size, write, site), site);
}

void* Engine::allocate(size_t size, Site site) {
  void* memory = arena_.allocate(size);
  if (memory == nullptr) return nullptr;
  ++block_count_;
  if (searching_) memory_.allocated(current_->id, site);
  return memory;
}

void Engine::deallocate(void* memory, Site site) {
  if (searching_ && memory != nullptr) judge(memory_.freed(current_->id, memory, site), site);
}

// Without a search nobody is preempted, so a lock is never found held.
bool Engine::try_lock(uint32_t id, bool exclusive, Site site) {
  if (!searching_) return true;
  pass(exclusive ? "lock exclusive" : "lock shared", site);
  if (id >= kLockCount) {
    report(Hazard::Kind::kBadAccess, "takes a lock numbered past 31 at " + site.text());
    stop();
  }
  Lock& lock = locks_[id];
  if (lock.holders != 0 && (exclusive || lock.exclusive)) {
    if (options_.keep_account) account_.back().what += ": busy";
    return false;
  }
  used_locks_ |= 1U << id;
  lock.holders |= 1U << current_->id;
  lock.exclusive = exclusive;
  ++current_->lock_count;
  memory_.acquire(current_->id, lock.after_exclusive);
  if (exclusive) memory_.acquire(current_->id, lock.after_shared);
  return true;
}

void Engine::wait_for_lock(uint32_t id) {
  if (locks_[id].holders == 0) return;
  current_->awaited_lock = id;
  block_until(kForever);
}

void Engine::unlock(uint32_t id, Site site) {
  if (!searching_) return;
  pass("unlock", site);
  if (id >= kLockCount || (locks_[id].holders >> current_->id & 1) == 0) {
    report(Hazard::Kind::kBadAccess, "releases a lock that it does not hold at " + site.text());
    stop();
  }
  Lock& lock = locks_[id];
  lock.holders &= ~(1U << current_->id);
  --current_->lock_count;
  memory_.release(current_->id, lock.exclusive ? lock.after_exclusive : lock.after_shared);
  for (ThreadId waiter = 0; waiter < thread_count_; ++waiter) {
    if (threads_[waiter]->awaited_lock != id) continue;
    threads_[waiter]->awaited_lock = kLockCount;
    wake(waiter, now_ns_);
  }
}

}  // namespace waitlab::sim
