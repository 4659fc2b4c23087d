#include "sim/search/shrink.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "sim/scenario/print.h"
#include "sim/search/reproduce.h"
#include "sim/search/shrink_text.h"

namespace waitlab::sim {
namespace {

// Preemptions are what a reader finds hardest to follow.
std::pair<size_t, size_t> schedule_cost(const Schedule& schedule) {
  const auto is_preemption = [](const Deviation& it) { return it.decision == Decision::kPreempt; };
  return {std::count_if(schedule.begin(), schedule.end(), is_preemption), schedule.size()};
}

class FailureShrinker {
 public:
  FailureShrinker(Failure failure, Host& host, const Campaign& campaign)
      : best_(std::move(failure)),
        host_(host),
        campaign_(campaign),
        is_hang_(best_.violation.detail.starts_with(kHangDetail)),
        seeds_per_candidate_(host.is_slow() ? 40 : 300),
        tries_max_(is_hang_         ? 150
                   : host.is_slow() ? 1500
                                    : 6000) {}

  Failure shrink() {
    const Violation original = best_.violation;
    if (is_hang_) shrink_scenario();
    shrink_schedule(best_);
    shrink_scenario();
    shrink_schedule(best_);
    // A small scenario may well fail in a plainer way than the one that led here.
    for (uint64_t round = 1; round <= 12 && best_.scenario.schedule.size() > 1; ++round) {
      Scenario bare = best_.scenario;
      bare.schedule.clear();
      std::optional<Failure> other = attempt(bare, round * seeds_per_candidate_, seeds_for(bare));
      if (!other) continue;
      shrink_schedule(*other);
      if (schedule_cost(other->scenario.schedule) < schedule_cost(best_.scenario.schedule))
        best_ = *other;
    }
    if (is_hang_) best_.violation = original;
    return std::move(best_);
  }

 private:
  std::optional<Failure> attempt(const Scenario& scenario, uint64_t first_seed,
                                 uint32_t seed_count) {
    if (try_count_ == tries_max_ || deadline_.has_passed() ||
        !campaign_.go_on(try_count_++, "shrinking attempt")) {
      return std::nullopt;
    }
    const auto is_same = [&](const std::string& it) { return it == best_.violation.property; };
    const absl::Duration moment = absl::Milliseconds(40);
    try {
      return reproduce({.host = &host_, .scenario = &scenario, .counts = is_same},
                       {first_seed, seed_count, is_hang_ ? Patience{moment, moment} : Patience{}});
    } catch (const InputError&) {
      return std::nullopt;  // The host cannot play this candidate.
    }
  }

  // Fewer for a long one, so that no candidate costs much more than a short one or a single run.
  [[nodiscard]] uint32_t seeds_for(const Scenario& candidate) const {
    constexpr uint64_t kShortStepCount = 1000;
    const uint64_t step_count = std::max(expected_step_count(candidate), kShortStepCount);
    return static_cast<uint32_t>(seeds_per_candidate_ * kShortStepCount / step_count *
                                 kShortStepCount / step_count);
  }

  void shrink_scenario() {
    const auto still_fails = [&](Scenario candidate) {
      candidate.schedule = carry_over(best_.scenario, candidate);
      std::optional<Failure> failure = attempt(candidate, 0, seeds_for(candidate));
      if (failure) best_ = std::move(*failure);
      return failure.has_value();
    };
    shrink_text(best_.scenario, still_fails, 600);
  }

  // Takes out lines `first` to `last`, or only those two.
  bool drop(Failure& failure, size_t first, size_t last, bool between_too) {
    Scenario candidate = failure.scenario;
    Schedule& schedule = candidate.schedule;
    const auto at = [&](size_t index) { return schedule.begin() + static_cast<ptrdiff_t>(index); };
    schedule.erase(between_too ? at(first) : at(last), at(last + 1));
    if (!between_too) schedule.erase(at(first));
    std::optional<Failure> smaller = attempt(candidate, 0, 0);
    if (smaller) failure = std::move(*smaller);
    return smaller.has_value();
  }

  void shrink_schedule(Failure& failure) {
    const auto size = [&] { return failure.scenario.schedule.size(); };
    for (size_t before = SIZE_MAX; size() < before;) {
      before = size();
      for (size_t length = size(); length != 0; length /= 2) {
        for (size_t first = 0; first + length <= size();) {
          if (!drop(failure, first, first + length - 1, true)) first += length;
        }
      }
      // A switch away and the switch back can often go only together.
      for (size_t first = 0; size() == before && before <= 10 && first < before; ++first) {
        for (size_t last = first + 1; last < size() && !drop(failure, first, last, false);) ++last;
      }
    }
  }

  Failure best_;
  Host& host_;
  const Campaign& campaign_;
  const bool is_hang_;
  // Taking a line out shifts every step after it, so the old schedule seldom fits as it is.
  const uint32_t seeds_per_candidate_;
  const uint32_t tries_max_;
  const Deadline deadline_{campaign_.shrinking_time};
  uint32_t try_count_ = 0;
};

}  // namespace

// Threads are numbered by position, which changes when an actor is taken out.
Schedule carry_over(const Scenario& from, const Scenario& to) {
  const auto renumber = [&](ThreadId& thread) {
    for (ThreadId candidate = 0; candidate < to.actors.size() + kServerThreadsMax; ++candidate) {
      if (to.slot_name(candidate) != from.slot_name(thread)) continue;
      thread = candidate;
      return true;
    }
    return false;
  };
  Schedule schedule;
  for (Deviation line : from.schedule) {
    if (renumber(line.thread) && (line.decision > Decision::kResume || renumber(line.value))) {
      schedule.push_back(line);
    }
  }
  return schedule;
}

Failure shrink_failure(Failure failure, Host& host, const Campaign& campaign) {
  failure.scenario.expectations.clear();
  return FailureShrinker(std::move(failure), host, campaign).shrink();
}

std::string print_failure(const Failure& failure) {
  std::string detail = failure.violation.detail;
  std::replace_if(
      detail.begin(), detail.end(), [](char it) { return it == '\n' || it == '\r'; }, ' ');
  return "# " + failure.violation.property + ": " + detail + '\n' +
         print_scenario(failure.scenario);
}

}  // namespace waitlab::sim
