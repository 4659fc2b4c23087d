// Makes two processes meet at a word that both use, which chance seldom does: the window is a step
// or two wide, and a run has thousands. It is RaceFuzzer's method (Sen, PLDI 2008).
//
// Whichever reaches its access first is held there until the other reaches its own. Then one leads
// for some steps, and the other follows until it blocks. Before and after that, and for stale loads
// and faults throughout, another strategy decides.
#pragma once

#include <bit>
#include <functional>
#include <optional>
#include <utility>

#include "sim/engine/strategies.h"
#include "sim/live/runtime/log.h"

namespace waitlab::sim::live {

// An access to shared memory: the extension's, or with no code the server's.
struct Touch {
  bool operator==(const Touch&) const = default;

  uint32_t offset = 0;  // In the arena.
  uint32_t size = 0;    // 0 for a step that is no access.
  CodeOffset code = 0;
  ThreadId thread = 0;
  bool is_store = false;
};

struct Ambush {
  Touch leader;
  Touch follower;
  uint32_t lead_steps = 0;  // After the leader's access.
};

class AmbushStrategy final : public Strategy {
 public:
  // With no ambush, `usual` decides everything.
  AmbushStrategy(std::unique_ptr<Strategy> usual, std::optional<Ambush> ambush,
                 std::function<void()> on_stale_offer)
      : usual_(std::move(usual)),
        ambush_(ambush.value_or(Ambush())),
        phase_(ambush ? Phase::kWaiting : Phase::kOver),
        on_stale_offer_(std::move(on_stale_offer)) {}

  [[nodiscard]] bool is_awaiting(const Touch& touch) const {
    return phase_ == Phase::kHolding && touch == awaited_;
  }

  // Call it before each step.
  void approach(const Touch& touch) {
    if (phase_ == Phase::kHolding && touch.thread == held_.thread) {
      phase_ = Phase::kOver;  // Nobody else could run, so it has gone on.
    } else if (is_awaiting(touch)) {
      phase_ = Phase::kLeading;
      decisions_left_ = ambush_.lead_steps + 1;
    } else if (phase_ == Phase::kWaiting &&
               (touch == ambush_.leader || touch == ambush_.follower)) {
      phase_ = Phase::kHolding;
      held_ = touch;
      awaited_ = touch == ambush_.leader ? ambush_.follower : ambush_.leader;
      decisions_left_ = kHoldStepsMax;
    }
  }

  ThreadId preempt(const Point& point, ThreadSet able) override {
    const ThreadId chosen = choose(able);
    return chosen != kNoThread ? chosen : usual_->preempt(point, able);
  }
  ThreadId resume(const Point& point, ThreadSet able, ThreadId usual) override {
    if (phase_ == Phase::kFollowing) phase_ = Phase::kOver;
    const ThreadId chosen = choose(able);
    return chosen != kNoThread ? chosen : usual_->resume(point, able, usual);
  }
  uint32_t staleness(const Point& point, uint32_t max) override {
    on_stale_offer_();
    return usual_->staleness(point, max);
  }
  bool fault(const Point& point, FaultId fault) override { return usual_->fault(point, fault); }
  bool fails_spuriously(const Point& point) override { return usual_->fails_spuriously(point); }

 private:
  enum class Phase : uint8_t { kWaiting, kHolding, kLeading, kFollowing, kOver };

  // The awaited access may never come, in a run that has gone another way.
  static constexpr uint32_t kHoldStepsMax = 20'000;

  // Returns kNoThread to leave it to the usual strategy.
  ThreadId choose(ThreadSet able) {
    const auto is_able = [&](const Touch& it) { return (able & thread_bit(it.thread)) != 0; };
    if (phase_ == Phase::kHolding) {
      if (decisions_left_-- == 0) phase_ = Phase::kOver;
      if (is_able(awaited_)) return awaited_.thread;
      const ThreadSet others = able & ~thread_bit(held_.thread);
      return others != 0 ? static_cast<ThreadId>(std::countr_zero(others)) : kNoThread;
    }
    if (phase_ == Phase::kLeading) {
      if (decisions_left_-- != 0 && is_able(ambush_.leader)) return ambush_.leader.thread;
      phase_ = Phase::kFollowing;
    }
    return phase_ == Phase::kFollowing && is_able(ambush_.follower) ? ambush_.follower.thread
                                                                    : kNoThread;
  }

  std::unique_ptr<Strategy> usual_;
  Ambush ambush_;
  Phase phase_;
  std::function<void()> on_stale_offer_;
  Touch held_;
  Touch awaited_;
  uint32_t decisions_left_ = 0;
};

}  // namespace waitlab::sim::live
