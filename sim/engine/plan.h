// How a run is to be scheduled, and how it was. Both are plain values, which a host can take into
// another process.
#pragma once

#include <array>
#include <vector>

#include "sim/engine/choices.h"
#include "sim/engine/operation.h"

namespace waitlab::sim {

// What a fault means is the business of whoever offers it.
using FaultId = uint32_t;
inline constexpr FaultId kFaultsMax = 16;

enum class Decision : uint8_t {
  kPreempt,   // value: the thread that runs instead.
  kResume,    // value: the thread that runs when this one blocks or ends.
  kStale,     // value: how many newer stores the load misses, or the store goes before.
  kSpurious,  // A weak compare-exchange fails, though it found what it expected.
  kFault,     // value: the fault that strikes.
};

struct Deviation {
  Decision decision = Decision::kPreempt;
  ThreadId thread = 0;
  uint32_t step = 0;
  uint32_t value = 0;

  bool operator==(const Deviation&) const = default;
};

// A list of departures from the plain run, in which a thread runs until it blocks, loads are fresh
// and nothing goes wrong. Each is pinned to a thread's own step count, so removing one leaves the
// others meaningful. That is what lets a failure shrink.
using Schedule = std::vector<Deviation>;

// A run leaves `choices` and `path` as the next run of the same search needs them.
struct Plan {
  enum class Strategy : uint8_t {
    kReplay,      // Follows `schedule`, and skips any line of it that no longer applies.
    kRestale,     // The same, but draws its stale loads afresh.
    kRandom,      // Preempts at random gaps.
    kPct,         // Runs by random priorities, which change a few times.
    kExhaustive,  // Follows `path`. With advance(), it visits every schedule within `bounds`.
  };
  struct Bounds {
    uint32_t preemptions = 0;
    uint32_t stale_loads = UINT32_MAX;
    uint32_t faults = 1;
  };
  struct Branch {
    uint32_t taken;
    uint32_t count;
  };
  // A run picks one of these as the mean number of offers between two strikes of a fault.
  using FaultGaps = std::array<uint16_t, 3>;

  // Moves `path` on, depth first. Returns false once no schedule is left.
  bool advance() {
    while (!path.empty() && path.back().taken + 1 == path.back().count) path.pop_back();
    if (!path.empty()) ++path.back().taken;
    return !path.empty();
  }

  Strategy strategy = Strategy::kReplay;
  Schedule schedule;
  Choices choices{uint64_t{0}};
  uint32_t expected_step_count = 1;  // For PCT; a factor of two either way costs little.
  std::array<FaultGaps, kFaultsMax> fault_gaps{};
  Bounds bounds;
  std::vector<Branch> path;
  bool is_step_count_measured = false;  // By a host, in an earlier run of this scenario.
};

}  // namespace waitlab::sim
