// The ways of choosing a schedule.
#pragma once

#include <array>

#include "sim/engine/choices.h"
#include "sim/engine/schedule.h"

namespace waitlab::sim {

// Follows a written schedule, and skips any line of it that no longer applies.
class ReplayStrategy final : public Strategy {
 public:
  explicit ReplayStrategy(const Schedule& schedule);
  ThreadId preempt(const Point& point, ThreadSet able) override;
  ThreadId resume(Point point, ThreadSet able, ThreadId usual) override;
  uint32_t staleness(Point point, uint32_t max) override;
  bool fault(Point point, Decision fault) override;

 private:
  [[nodiscard]] const Deviation* find(Point point, Decision decision) const;

  Schedule schedule_;  // Sorted.
};

// Something that happens now and then. It draws the gap to the next time and not a coin at each
// step, so that a fuzzer's few bytes go a long way.
class Countdown {
 public:
  Countdown() = default;
  // A mean_gap of 0 means never.
  Countdown(Choices& choices, uint32_t mean_gap) : mean_gap_(mean_gap) { rewind(choices); }

  bool tick(Choices& choices) {
    if (left_ == 0 || --left_ != 0) return false;
    rewind(choices);
    return true;
  }

 private:
  void rewind(Choices& choices);

  uint32_t mean_gap_ = 0;
  uint32_t left_ = 0;
};

// Stale loads and faults at rates that differ from run to run.
class SampledStrategy : public Strategy {
 public:
  uint32_t staleness(Point point, uint32_t max) override;
  bool fault(Point point, Decision fault) override;

 protected:
  explicit SampledStrategy(Choices& choices);
  ThreadId any_of(ThreadSet threads);

  Choices& choices_;

 private:
  uint32_t stale_in_16_;
  uint32_t last_age_ = 0;
  std::array<Countdown, kDecisionCount> faults_;
};

// Preempts at random gaps, from every other step to a few times a run.
class RandomStrategy final : public SampledStrategy {
 public:
  explicit RandomStrategy(Choices& choices);
  ThreadId preempt(const Point& point, ThreadSet able) override;
  ThreadId resume(Point point, ThreadSet able, ThreadId usual) override;

 private:
  bool only_when_synchronising_;
  Countdown preemptions_;
};

// Probabilistic concurrency testing (Burckhardt et al., ASPLOS 2010): the thread with the highest
// priority runs, and at a few steps chosen beforehand it drops to the lowest.
class PctStrategy final : public SampledStrategy {
 public:
  PctStrategy(Choices& choices, uint32_t expected_step_count);
  ThreadId preempt(const Point& point, ThreadSet able) override;
  ThreadId resume(Point point, ThreadSet able, ThreadId usual) override;

 private:
  [[nodiscard]] ThreadId highest(ThreadSet able) const;
  [[nodiscard]] uint32_t first_change_after(uint32_t step) const;

  std::array<int32_t, kSearchThreadsMax> priorities_{};
  std::array<uint32_t, 4> change_steps_{};  // 0 is unused.
  uint32_t step_count_ = 0;
  uint32_t next_change_step_ = 0;
  int32_t lowest_priority_ = 0;
  ThreadSet last_able_ = 0;  // The answer stays the same for many steps.
  ThreadId last_highest_ = 0;
};

// Follows a schedule's preemptions and faults, and draws its stale loads afresh.
class RestaleStrategy final : public SampledStrategy {
 public:
  RestaleStrategy(Choices& choices, const Schedule& schedule)
      : SampledStrategy(choices), replay_(schedule) {}
  ThreadId preempt(const Point& point, ThreadSet able) override {
    return replay_.preempt(point, able);
  }
  ThreadId resume(Point point, ThreadSet able, ThreadId usual) override {
    return replay_.resume(point, able, usual);
  }
  bool fault(Point point, Decision fault) override { return replay_.fault(point, fault); }

 private:
  ReplayStrategy replay_;
};

// Visits, depth first, every schedule within its bounds. Run, then call advance(), and repeat.
class ExhaustiveStrategy final : public Strategy {
 public:
  struct Bounds {
    uint32_t preemptions = 0;
    uint32_t stale_loads = UINT32_MAX;
    uint32_t faults = 1;
  };

  explicit ExhaustiveStrategy(Bounds bounds) : bounds_(bounds), left_(bounds) {}
  // Returns false once no schedule is left.
  bool advance();

  ThreadId preempt(const Point& point, ThreadSet able) override;
  ThreadId resume(Point point, ThreadSet able, ThreadId usual) override;
  uint32_t staleness(Point point, uint32_t max) override;
  bool fault(Point point, Decision fault) override;

 private:
  struct Branch {
    uint32_t taken;
    uint32_t count;
  };

  // Any branch but 0 is paid for from `budget`.
  uint32_t branch(uint32_t count, uint32_t& budget);
  ThreadId pick(ThreadSet able, ThreadId usual, uint32_t& budget);

  Bounds bounds_;
  Bounds left_;
  std::vector<Branch> path_;
  size_t depth_ = 0;
};

}  // namespace waitlab::sim
