// What each thread is ordered after, as vector clocks with a lane for each thread of the run.
//
// A thread's own lane is its epoch, which moves on at each release. An access is ordered before a
// thread if that thread's clock has reached the access's epoch.
#pragma once

#include <algorithm>
#include <vector>

#include "sim/engine/operation.h"

namespace waitlab::sim {

using Epoch = int32_t;
using ClockId = uint32_t;

constexpr bool acquires(Order order) {
  return order != Order::kRelaxed && order != Order::kRelease;
}
constexpr bool releases(Order order) { return order >= Order::kRelease; }

class HappensBefore {
 public:
  static constexpr Epoch kNever = INT32_MAX;

  void reset(uint32_t thread_count) {
    thread_count_ = thread_count;
    width_ = (thread_count + kLanesPerGroup - 1) / kLanesPerGroup;
    clock_count_ = 0;
    for (ClockId clock = add_clocks(last_barrier() + 1); clock <= last_barrier(); ++clock)
      fill(clock, 0);
  }
  [[nodiscard]] uint32_t thread_count() const { return thread_count_; }

  // `parent`'s past happens before `thread`; with thread == parent, only the set-up does.
  void start_thread(ThreadId thread, ThreadId parent) {
    if (parent != thread) release(parent, now(thread));
    tick(thread);
    fill(fenced(thread), 0);
    fill(acquirable(thread), 0);
  }

  [[nodiscard]] Epoch epoch(ThreadId thread) const { return lane(now(thread), thread); }
  [[nodiscard]] bool is_before(ThreadId earlier, Epoch at, ThreadId later) const {
    return at <= lane(now(later), earlier);
  }

  // A lock, or anything else that passes happens-before on through a clock.
  void acquire(ThreadId thread, ClockId through) { join(now(thread), through); }
  void release(ThreadId thread, ClockId through) {
    join(through, now(thread));
    tick(thread);
  }

  // What seq_cst adds to this is no matter of happens-before; see SeqCstOrder.
  void fence(ThreadId thread, Order order) {
    if (acquires(order)) join(now(thread), acquirable(thread));
    if (!releases(order)) return;
    copy(fenced(thread), now(thread));
    tick(thread);
  }

  // The processor's own, which is stronger than any fence: it is ordered after every earlier one.
  void full_barrier(ThreadId thread) {
    join(now(thread), acquirable(thread));
    join(now(thread), last_barrier());
    copy(last_barrier(), now(thread));
    fence(thread, Order::kRelease);
  }

  // ---- The clocks themselves ----

  static ClockId now(ThreadId thread) { return 3 * thread; }
  static ClockId fenced(ThreadId thread) { return 3 * thread + 1; }  // At its last release fence.
  static ClockId acquirable(ThreadId thread) { return 3 * thread + 2; }  // By its next fence.

  // Returns the first. They hold nothing until they are filled.
  ClockId add_clocks(uint32_t count) {
    clock_count_ += count;
    if (groups_.size() < start_of(clock_count_)) groups_.resize(2 * start_of(clock_count_));
    return clock_count_ - count;
  }
  [[nodiscard]] Epoch lane(ClockId clock, ThreadId thread) const {
    return groups_[start_of(clock) + thread / kLanesPerGroup][thread % kLanesPerGroup];
  }
  void tick(ThreadId thread) { group_of(now(thread), thread) -= only(thread); }
  void fill(ClockId clock, Epoch epoch) {
    for (uint32_t i = 0; i < width_; ++i) groups_[start_of(clock) + i] = Group{} + epoch;
  }
  void copy(ClockId to, ClockId from) {
    for (uint32_t i = 0; i < width_; ++i) groups_[start_of(to) + i] = groups_[start_of(from) + i];
  }
  void join(ClockId into, ClockId other) {
    Group* const to = &groups_[start_of(into)];
    const Group* const from = &groups_[start_of(other)];
    for (uint32_t i = 0; i < width_; ++i) to[i] = to[i] > from[i] ? to[i] : from[i];
  }
  // These two lower and raise the thread's lane of a clock to its epoch.
  void note_last(ClockId lasts, ThreadId thread) {
    Group& last = group_of(lasts, thread);
    last = only(thread) ? group_of(now(thread), thread) : last;
  }
  void note_first(ClockId firsts, ThreadId thread) {
    const Group own = group_of(now(thread), thread) | (~only(thread) & kNever);
    Group& first = group_of(firsts, thread);
    first = first < own ? first : own;
  }
  // Whether the lanes of a clock are ordered before the thread.
  [[nodiscard]] bool has_reached_all(ThreadId thread, ClockId lasts) const {
    for (ThreadId other = 0; other < thread_count_; ++other) {
      if (!is_before(other, lane(lasts, other), thread)) return false;
    }
    return true;
  }
  [[nodiscard]] bool has_reached_any(ThreadId thread, ClockId firsts) const {
    Group reached{};
    for (uint32_t i = 0; i < width_; ++i) {
      reached |= groups_[start_of(firsts) + i] <= groups_[start_of(now(thread)) + i];
    }
    return (reached[0] | reached[1] | reached[2] | reached[3]) != 0;
  }

 private:
  // Written whole: writing one lane and then reading them all would stall the CPU.
  static constexpr uint32_t kLanesPerGroup = 4;
  using Group [[gnu::vector_size(kLanesPerGroup * sizeof(Epoch))]] = Epoch;

  // All ones in the thread's lane of its group.
  static Group only(ThreadId thread) { return Group{0, 1, 2, 3} == Epoch(thread % kLanesPerGroup); }
  [[nodiscard]] ClockId last_barrier() const { return 3 * thread_count_; }
  [[nodiscard]] size_t start_of(ClockId clock) const { return size_t{clock} * width_; }
  Group& group_of(ClockId clock, ThreadId thread) {
    return groups_[start_of(clock) + thread / kLanesPerGroup];
  }

  uint32_t thread_count_ = 0;
  uint32_t width_ = 0;  // Groups to a clock.
  ClockId clock_count_ = 0;
  std::vector<Group> groups_;  // Grows only, so that a run allocates nothing.
};

}  // namespace waitlab::sim
