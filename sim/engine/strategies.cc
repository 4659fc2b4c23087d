#include "sim/engine/strategies.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace waitlab::sim {
namespace {

bool contains(ThreadSet threads, ThreadId thread) {
  return thread < kSearchThreadsMax && (threads >> thread & 1) != 0;
}

ThreadId nth_member(ThreadSet threads, uint32_t index) {
  for (; index != 0; --index) threads &= threads - 1;
  return static_cast<ThreadId>(std::countr_zero(threads));
}

bool comes_before(const Deviation& a, const Deviation& b) {
  return std::tie(a.thread, a.step, a.decision) < std::tie(b.thread, b.step, b.decision);
}

}  // namespace

ReplayStrategy::ReplayStrategy(const Schedule& schedule) : schedule_(schedule) {
  std::stable_sort(schedule_.begin(), schedule_.end(), comes_before);
}

const Deviation* ReplayStrategy::find(Point point, Decision decision) const {
  const Deviation wanted = {decision, point.thread, point.step};
  const auto found = std::lower_bound(schedule_.begin(), schedule_.end(), wanted, comes_before);
  return found == schedule_.end() || comes_before(wanted, *found) ? nullptr : &*found;
}

ThreadId ReplayStrategy::preempt(const Point& point, ThreadSet able) {
  const Deviation* line = find(point, Decision::kPreempt);
  return line != nullptr && contains(able, line->value) ? line->value : point.thread;
}

ThreadId ReplayStrategy::resume(Point point, ThreadSet able, ThreadId usual) {
  const Deviation* line = find(point, Decision::kResume);
  return line != nullptr && contains(able, line->value) ? line->value : usual;
}

uint32_t ReplayStrategy::staleness(Point point, uint32_t max) {
  const Deviation* line = find(point, Decision::kStale);
  return line != nullptr ? std::min(line->value, max) : 0;
}

bool ReplayStrategy::fault(Point point, Decision fault) { return find(point, fault) != nullptr; }

void Countdown::rewind(Choices& choices) {
  if (mean_gap_ == 0) return;
  // A draw of 0, as from a fuzzer's exhausted bytes, ends the series. It must be rare otherwise.
  const uint32_t gap = choices.below(2 * mean_gap_);
  left_ = gap != 0 ? gap : choices.below(2 * mean_gap_) + choices.below(2 * mean_gap_);
}

SampledStrategy::SampledStrategy(Choices& choices)
    : choices_(choices),
      stale_in_16_(choices.one_of(std::array{0U, 2U, 4U, 8U, 8U, 12U, 12U, 16U, 16U})) {
  const auto arm = [&](Decision fault, std::array<uint32_t, 3> mean_gaps) {
    faults_[static_cast<size_t>(fault)] = Countdown(choices, choices.one_of(mean_gaps));
  };
  arm(Decision::kSignal, {12, 40, 128});
  arm(Decision::kKill, {60, 128, 500});
  arm(Decision::kRefuse, {2, 2, 4});
  arm(Decision::kStall, {2, 6, 20});
  arm(Decision::kRewind, {3, 8, 20});
}

uint32_t SampledStrategy::staleness(Point point, uint32_t max) {
  // At the full rate, acquire loads stay fresh: a new flag over old data is what a weak order
  // allows.
  if (stale_in_16_ == 16 && point.synchronising) return 0;
  if (stale_in_16_ == 0 || !choices_.chance(stale_in_16_, 16)) return 0;
  // Often as stale as the last one, since words that are written together mislead only together.
  // A word with a single older value leaves that age as it is.
  if (last_age_ == 0 || (max > 1 && choices_.chance(1, 4))) last_age_ = choices_.between(1, max);
  return std::min(last_age_, max);
}

bool SampledStrategy::fault(Point /*point*/, Decision fault) {
  return faults_[static_cast<size_t>(fault)].tick(choices_);
}

ThreadId SampledStrategy::any_of(ThreadSet threads) {
  if ((threads & (threads - 1)) == 0) return nth_member(threads, 0);
  return nth_member(threads, choices_.below(static_cast<uint32_t>(std::popcount(threads))));
}

RandomStrategy::RandomStrategy(Choices& choices)
    : SampledStrategy(choices),
      only_when_synchronising_(choices.chance(1, 2)),
      preemptions_(choices, 2U << choices.below(only_when_synchronising_ ? 5 : 7)) {}

ThreadId RandomStrategy::preempt(const Point& point, ThreadSet able) {
  if (only_when_synchronising_ && !point.synchronising) return point.thread;
  return preemptions_.tick(choices_) ? any_of(able & ~(1U << point.thread)) : point.thread;
}

ThreadId RandomStrategy::resume(Point /*point*/, ThreadSet able, ThreadId usual) {
  return choices_.chance(1, 2) ? any_of(able) : usual;
}

PctStrategy::PctStrategy(Choices& choices, uint32_t expected_step_count)
    : SampledStrategy(choices) {
  for (int32_t& priority : priorities_) priority = static_cast<int32_t>(choices.below(256));
  // With no change, threads run whole in a random order, which is enough for many stale loads.
  const uint32_t change_count = choices.one_of(std::array{1U, 0U, 0U, 1U, 2U, 2U, 3U, 4U});
  for (uint32_t change = 0; change < change_count; ++change) {
    change_steps_[change] = choices.between(1, std::max(expected_step_count, 1U));
  }
  next_change_step_ = first_change_after(0);
}

uint32_t PctStrategy::first_change_after(uint32_t step) const {
  uint32_t first = UINT32_MAX;
  for (const uint32_t change : change_steps_) {
    if (change > step) first = std::min(first, change);
  }
  return first;
}

ThreadId PctStrategy::highest(ThreadSet able) const {
  ThreadId best = nth_member(able, 0);
  for (able &= able - 1; able != 0; able &= able - 1) {
    const ThreadId thread = nth_member(able, 0);
    if (priorities_[thread] > priorities_[best]) best = thread;
  }
  return best;
}

ThreadId PctStrategy::preempt(const Point& point, ThreadSet able) {
  if (++step_count_ == next_change_step_) {
    next_change_step_ = first_change_after(step_count_);
    priorities_[point.thread] = --lowest_priority_;
    last_able_ = 0;
  }
  if (able != last_able_) last_highest_ = highest(able);
  last_able_ = able;
  return last_highest_;
}

ThreadId PctStrategy::resume(Point /*point*/, ThreadSet able, ThreadId /*usual*/) {
  return highest(able);
}

bool ExhaustiveStrategy::advance() {
  while (!path_.empty() && path_.back().taken + 1 == path_.back().count) path_.pop_back();
  if (path_.empty()) return false;
  ++path_.back().taken;
  depth_ = 0;
  left_ = bounds_;
  return true;
}

uint32_t ExhaustiveStrategy::branch(uint32_t count, uint32_t& budget) {
  if (budget == 0) return 0;
  if (depth_ == path_.size()) path_.push_back({.taken = 0, .count = count});
  const uint32_t taken = std::min(path_[depth_++].taken, count - 1);
  if (taken != 0) --budget;
  return taken;
}

ThreadId ExhaustiveStrategy::pick(ThreadSet able, ThreadId usual, uint32_t& budget) {
  const uint32_t taken = branch(static_cast<uint32_t>(std::popcount(able)), budget);
  return taken == 0 ? usual : nth_member(able & ~(1U << usual), taken - 1);
}

ThreadId ExhaustiveStrategy::preempt(const Point& point, ThreadSet able) {
  return pick(able, point.thread, left_.preemptions);
}

ThreadId ExhaustiveStrategy::resume(Point /*point*/, ThreadSet able, ThreadId usual) {
  uint32_t free_of_charge = 1;
  return pick(able, usual, free_of_charge);
}

uint32_t ExhaustiveStrategy::staleness(Point /*point*/, uint32_t max) {
  return branch(max + 1, left_.stale_loads);
}

bool ExhaustiveStrategy::fault(Point /*point*/, Decision /*fault*/) {
  return branch(2, left_.faults) != 0;
}

}  // namespace waitlab::sim
