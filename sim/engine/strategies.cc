#include "sim/engine/strategies.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace waitlab::sim {
namespace {

ThreadId nth_member(ThreadSet threads, uint32_t index) {
  for (; index != 0; --index) threads &= threads - 1;
  return static_cast<ThreadId>(std::countr_zero(threads));
}

class ReplayStrategy final : public Strategy {
 public:
  explicit ReplayStrategy(Schedule schedule) : schedule_(std::move(schedule)) {
    std::ranges::stable_sort(schedule_, {}, key_of);
  }

  ThreadId preempt(const Point& point, ThreadSet able) override {
    return switch_to(find(point, Decision::kPreempt), able, point.thread);
  }
  ThreadId resume(const Point& point, ThreadSet able, ThreadId usual) override {
    return switch_to(find(point, Decision::kResume), able, usual);
  }
  uint32_t staleness(const Point& point, uint32_t max) override {
    const Deviation* line = find(point, Decision::kStale);
    return line != nullptr ? std::min(line->value, max) : 0;
  }
  bool fault(const Point& point, FaultId fault) override {
    return find(point, Decision::kFault, fault) != nullptr;
  }
  bool fails_spuriously(const Point& point) override {
    return find(point, Decision::kSpurious) != nullptr;
  }

 private:
  static std::tuple<ThreadId, uint32_t, Decision, FaultId> key_of(const Deviation& line) {
    return {line.thread, line.step, line.decision,
            line.decision == Decision::kFault ? line.value : 0};
  }
  static ThreadId switch_to(const Deviation* line, ThreadSet able, ThreadId usual) {
    return line != nullptr && (able & thread_bit(line->value)) != 0 ? line->value : usual;
  }
  [[nodiscard]] const Deviation* find(const Point& point, Decision what, FaultId fault = 0) const {
    const auto wanted = key_of({what, point.thread, point.step, fault});
    const auto found = std::ranges::lower_bound(schedule_, wanted, {}, key_of);
    return found != schedule_.end() && key_of(*found) == wanted ? &*found : nullptr;
  }

  Schedule schedule_;
};

// Something that happens now and then. It draws the gap to the next time and not a coin at each
// step, so that a fuzzer's few bytes go a long way.
class Countdown {
 public:
  Countdown() = default;
  Countdown(Choices& choices, uint32_t mean_gap) : mean_gap_(mean_gap) { rewind(choices); }

  bool tick(Choices& choices) {
    if (left_ == 0 || --left_ != 0) return false;
    rewind(choices);
    return true;
  }

 private:
  void rewind(Choices& choices) {
    // A draw of 0, as from a fuzzer's exhausted bytes, ends the series. It must be rare otherwise.
    const uint32_t gap = choices.below(2 * mean_gap_);
    left_ = gap != 0 ? gap : choices.below(2 * mean_gap_) + choices.below(2 * mean_gap_);
  }

  uint32_t mean_gap_ = 0;
  uint32_t left_ = 0;
};

// Stale loads and faults at rates that differ from run to run.
class SampledStrategy : public Strategy {
 public:
  uint32_t staleness(const Point& point, uint32_t max) override {
    // At the full rate, acquire loads stay fresh: a new flag over old data is what a weak order
    // allows.
    if (stale_in_16_ == 16 && point.operation.synchronises()) return 0;
    if (stale_in_16_ == 0 || !choices_.chance(stale_in_16_, 16)) return 0;
    // Often as stale as the last one, since words that are written together mislead only together.
    // A word with a single older value leaves that age as it is.
    if (last_age_ == 0 || (max > 1 && choices_.chance(1, 4))) {
      last_age_ = choices_.between(1, max > 3 && choices_.chance(3, 4) ? 3 : max);
    }
    return std::min(last_age_, max);
  }
  bool fault(const Point& /*point*/, FaultId fault) override {
    return faults_.at(fault).tick(choices_);
  }
  bool fails_spuriously(const Point& /*point*/) override { return choices_.chance(1, 4); }

 protected:
  explicit SampledStrategy(Plan& plan)
      : choices_(plan.choices),
        stale_in_16_(choices_.one_of(std::array{0U, 2U, 4U, 8U, 8U, 12U, 12U, 16U, 16U})) {
    for (FaultId fault = 0; fault < kFaultsMax; ++fault) {
      const Plan::FaultGaps& gaps = plan.fault_gaps[fault];
      if (gaps[0] != 0) faults_[fault] = Countdown(choices_, choices_.one_of(gaps));
    }
  }

  Choices& choices_;

 private:
  uint32_t stale_in_16_;
  uint32_t last_age_ = 0;
  std::array<Countdown, kFaultsMax> faults_;
};

class RestaleStrategy final : public SampledStrategy {
 public:
  explicit RestaleStrategy(Plan& plan) : SampledStrategy(plan), replay_(plan.schedule) {}

  ThreadId preempt(const Point& point, ThreadSet able) override {
    return replay_.preempt(point, able);
  }
  ThreadId resume(const Point& point, ThreadSet able, ThreadId usual) override {
    return replay_.resume(point, able, usual);
  }
  bool fault(const Point& point, FaultId fault) override { return replay_.fault(point, fault); }

 private:
  ReplayStrategy replay_;
};

// Its gaps range from every other step to a few times a run.
class RandomStrategy final : public SampledStrategy {
 public:
  explicit RandomStrategy(Plan& plan)
      : SampledStrategy(plan),
        only_when_synchronising_(choices_.chance(1, 2)),
        preemptions_(choices_, 2U << choices_.below(only_when_synchronising_ ? 5 : 7)) {}

  ThreadId preempt(const Point& point, ThreadSet able) override {
    if (only_when_synchronising_ && !point.operation.synchronises()) return point.thread;
    return preemptions_.tick(choices_) ? any_of(able & ~thread_bit(point.thread)) : point.thread;
  }
  ThreadId resume(const Point& /*point*/, ThreadSet able, ThreadId usual) override {
    return choices_.chance(1, 2) ? any_of(able) : usual;
  }

 private:
  ThreadId any_of(ThreadSet threads) {
    const auto count = static_cast<uint32_t>(std::popcount(threads));
    return nth_member(threads, count == 1 ? 0 : choices_.below(count));
  }

  bool only_when_synchronising_;
  Countdown preemptions_;
};

// Probabilistic concurrency testing (Burckhardt et al., ASPLOS 2010): the thread with the highest
// priority runs, and at a few steps chosen beforehand it drops to the lowest.
class PctStrategy final : public SampledStrategy {
 public:
  explicit PctStrategy(Plan& plan) : SampledStrategy(plan) {
    // With no change, threads run whole in a random order, which is enough for many stale loads.
    const uint32_t change_count = choices_.one_of(std::array{1U, 0U, 0U, 1U, 2U, 2U, 3U, 4U});
    for (uint32_t change = 0; change < change_count; ++change) {
      change_steps_[change] = choices_.between(1, plan.expected_step_count);
    }
  }

  ThreadId preempt(const Point& point, ThreadSet able) override {
    const bool changes = std::ranges::count(change_steps_, ++step_count_) != 0;
    if (changes) {
      priorities_[point.thread] = --lowest_priority_;
      ranked_ |= thread_bit(point.thread);
    }
    if (changes || able != last_able_) last_highest_ = highest(able);
    last_able_ = able;
    return last_highest_;
  }
  ThreadId resume(const Point& /*point*/, ThreadSet able, ThreadId /*usual*/) override {
    return highest(able);
  }

 private:
  ThreadId highest(ThreadSet able) {
    ThreadId best = nth_member(able, 0);
    for (; able != 0; able &= able - 1) {
      const ThreadId thread = nth_member(able, 0);
      if ((ranked_ & thread_bit(thread)) == 0) priorities_[thread] = int32_t(choices_.below(256));
      ranked_ |= thread_bit(thread);
      if (priorities_[thread] > priorities_[best]) best = thread;
    }
    return best;
  }

  ThreadSet ranked_ = 0;  // A thread gets its priority when it is first met.
  std::array<int32_t, kSearchThreadsMax> priorities_{};
  std::array<uint32_t, 4> change_steps_{};  // 0 is unused.
  uint32_t step_count_ = 0;
  int32_t lowest_priority_ = 0;
  ThreadSet last_able_ = 0;  // The answer stays the same for many steps.
  ThreadId last_highest_ = 0;
};

class ExhaustiveStrategy final : public Strategy {
 public:
  explicit ExhaustiveStrategy(Plan& plan) : left_(plan.bounds), path_(plan.path) {}

  ThreadId preempt(const Point& point, ThreadSet able) override {
    return pick(able, point.thread, left_.preemptions);
  }
  ThreadId resume(const Point& /*point*/, ThreadSet able, ThreadId usual) override {
    uint32_t free_of_charge = 1;
    return pick(able, usual, free_of_charge);
  }
  uint32_t staleness(const Point& /*point*/, uint32_t max) override {
    return branch(max + 1, left_.stale_loads);
  }
  bool fault(const Point& /*point*/, FaultId /*fault*/) override {
    return branch(2, left_.faults) != 0;
  }
  bool fails_spuriously(const Point& /*point*/) override {
    return branch(2, left_.stale_loads) != 0;
  }

 private:
  // Any branch but 0 is paid for from `budget`.
  uint32_t branch(uint32_t count, uint32_t& budget) {
    if (budget == 0) return 0;
    if (depth_ == path_.size()) path_.push_back({.taken = 0, .count = count});
    const uint32_t taken = std::min(path_[depth_++].taken, count - 1);
    if (taken != 0) --budget;
    return taken;
  }
  ThreadId pick(ThreadSet able, ThreadId usual, uint32_t& budget) {
    const uint32_t taken = branch(static_cast<uint32_t>(std::popcount(able)), budget);
    return taken == 0 ? usual : nth_member(able & ~thread_bit(usual), taken - 1);
  }

  Plan::Bounds left_;
  std::vector<Plan::Branch>& path_;
  size_t depth_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_strategy(Plan& plan) {
  switch (plan.strategy) {
    case Plan::Strategy::kReplay: break;
    case Plan::Strategy::kRestale: return std::make_unique<RestaleStrategy>(plan);
    case Plan::Strategy::kRandom: return std::make_unique<RandomStrategy>(plan);
    case Plan::Strategy::kPct: return std::make_unique<PctStrategy>(plan);
    case Plan::Strategy::kExhaustive: return std::make_unique<ExhaustiveStrategy>(plan);
  }
  return std::make_unique<ReplayStrategy>(plan.schedule);
}

}  // namespace waitlab::sim
