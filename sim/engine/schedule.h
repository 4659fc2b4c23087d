// A schedule is a list of departures from the plain one, in which a thread runs until it blocks,
// loads are fresh and nothing goes wrong. Each is pinned to a thread's own step count, so removing
// one leaves the others meaningful. That is what lets a failure shrink.
#pragma once

#include <cstdint>
#include <vector>

namespace waitlab::sim {

using ThreadId = uint32_t;
using ThreadSet = uint32_t;  // One bit each.

// A search keeps a vector clock, with a lane for each thread, beside every store.
inline constexpr uint32_t kSearchThreadsMax = 8;

enum class Decision : uint8_t {
  kPreempt,  // value: the thread that runs instead.
  kResume,   // value: the thread that runs when this one blocks or ends.
  kStale,    // value: how many newer stores the load misses.
  // Faults. What they mean is the business of whoever asks about them.
  kSignal,
  kKill,
  kRefuse,
  kStall,
  kRewind,
};
inline constexpr uint32_t kDecisionCount = 8;

using DecisionSet = uint32_t;
constexpr DecisionSet decision_bit(Decision decision) {
  return 1U << static_cast<uint32_t>(decision);
}

struct Deviation {
  Decision decision = Decision::kPreempt;
  ThreadId thread = 0;
  uint32_t step = 0;
  uint32_t value = 0;

  bool operator==(const Deviation&) const = default;
};

using Schedule = std::vector<Deviation>;

struct Point {
  ThreadId thread;
  uint32_t step;
  bool synchronising;  // Anything but a relaxed load or store, of which there are far more.
};

// Makes a run's decisions. The engine writes down each one that departs from the plain schedule.
class Strategy {
 public:
  virtual ~Strategy() = default;
  // Who runs next? `able` has at least two members, and includes the running thread.
  virtual ThreadId preempt(const Point& point, ThreadSet able) = 0;
  // The same, when the running thread cannot go on and `usual` is next in line.
  virtual ThreadId resume(Point point, ThreadSet able, ThreadId usual) = 0;
  // In [0, max].
  virtual uint32_t staleness(Point point, uint32_t max) = 0;
  virtual bool fault(Point point, Decision fault) = 0;
};

}  // namespace waitlab::sim
