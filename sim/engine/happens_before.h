// What each thread is ordered after, as vector clocks with a lane for each thread of the run.
//
// A thread's own lane is its epoch, which moves on at each release. An access is ordered before a
// thread if that thread's clock has reached the access's epoch.
#pragma once

#include <algorithm>

#include "sim/engine/operation.h"
#include "sim/engine/pool.h"

namespace waitlab::sim {

using Epoch = int32_t;
using ClockId = uint32_t;  // Where its lanes begin.

constexpr bool acquires(Order order) {
  return order != Order::kRelaxed && order != Order::kRelease;
}
constexpr bool releases(Order order) { return order >= Order::kRelease; }

class HappensBefore {
 public:
  static constexpr Epoch kNever = INT32_MAX;

  void reset(uint32_t thread_count) {
    thread_count_ = thread_count;
    width_ = std::max((thread_count + kLanesPerGroup - 1) / kLanesPerGroup, 1U);
    groups_.clear();
    add_clocks(2 + 3 * thread_count);
    std::fill_n(&groups_[0], groups_.size(), Group{});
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

  // It stays at 0, which everybody has reached.
  static constexpr ClockId kOrigin = 0;
  [[nodiscard]] ClockId now(ThreadId thread) const { return clock_at(2 + 3 * size_t{thread}); }
  // These two: at its last release fence, and what its next acquire fence would give it.
  [[nodiscard]] ClockId fenced(ThreadId thread) const { return after(now(thread)); }
  [[nodiscard]] ClockId acquirable(ThreadId thread) const { return after(fenced(thread)); }

  // Returns the first. They hold nothing until they are filled.
  ClockId add_clocks(uint32_t count) { return groups_.add(count * width_); }
  [[nodiscard]] ClockId after(ClockId clock) const { return static_cast<ClockId>(clock + width_); }
  [[nodiscard]] Epoch lane(ClockId clock, ThreadId thread) const {
    return groups_[clock + thread / kLanesPerGroup][thread % kLanesPerGroup];
  }
  void tick(ThreadId thread) { group_of(now(thread), thread) -= only(thread); }
  void fill(ClockId clock, Epoch epoch) {
    each_group([=, to = &groups_[clock]](size_t i) { to[i] = Group{} + epoch; });
  }
  void copy(ClockId into, ClockId other) {
    each_group([to = &groups_[into], from = &groups_[other]](size_t i) { to[i] = from[i]; });
  }
  void join(ClockId into, ClockId other) {
    each_group([to = &groups_[into], from = &groups_[other]](size_t i) {
      to[i] = to[i] > from[i] ? to[i] : from[i];
    });
  }
  // Leaves the thread's epoch in its lane, and kNever in the others.
  void start_firsts(ClockId firsts, ThreadId thread) {
    fill(firsts, kNever);
    group_of(firsts, thread) = own_lane(thread);
  }
  // These two lower and raise the thread's lane of a clock to its epoch.
  void note_last(ClockId lasts, ThreadId thread) {
    Group& last = group_of(lasts, thread);
    last = only(thread) ? group_of(now(thread), thread) : last;
  }
  void note_first(ClockId firsts, ThreadId thread) {
    const Group own = own_lane(thread);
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
    each_group([&](size_t i) { reached |= groups_[firsts + i] <= groups_[now(thread) + i]; });
    return (reached[0] | reached[1] | reached[2] | reached[3]) != 0;
  }

 private:
  // Written whole: writing one lane and then reading them all would stall the CPU.
  static constexpr uint32_t kLanesPerGroup = 4;
  using Group [[gnu::vector_size(kLanesPerGroup * sizeof(Epoch))]] = Epoch;

  // All ones in the thread's lane of its group.
  static Group only(ThreadId thread) { return Group{0, 1, 2, 3} == Epoch(thread % kLanesPerGroup); }
  [[nodiscard]] Group own_lane(ThreadId thread) const {
    return groups_[now(thread) + thread / kLanesPerGroup] | (~only(thread) & kNever);
  }
  [[nodiscard]] ClockId clock_at(size_t index) const {
    return static_cast<ClockId>(index * width_);
  }
  [[nodiscard]] ClockId last_barrier() const { return clock_at(1); }
  Group& group_of(ClockId clock, ThreadId thread) {
    return groups_[clock + thread / kLanesPerGroup];
  }
  // Most runs have a single group, and should not pay for a loop.
  template <typename Work>
  void each_group(Work work) const {
    work(0);
    if (width_ == 1) [[likely]] {
      return;
    }
    for (size_t i = 1; i < width_; ++i) work(i);
  }

  uint32_t thread_count_ = 0;
  size_t width_ = 1;  // Groups to a clock.
  Pool<Group> groups_;
};

}  // namespace waitlab::sim
