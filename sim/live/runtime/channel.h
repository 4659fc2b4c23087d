// The memory that the driver shares with the runtime, and the baton that they pass through it.
//
// One process holds the baton: the driver between runs, and in a run one of the server's. Only the
// holder touches anything else here. The driver fills in a request and passes the baton to the
// starter; it comes back when the run has ended.
#pragma once

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <span>

#include "sim/engine/plan.h"
#include "sim/live/runtime/ambush.h"
#include "sim/live/runtime/log.h"
#include "sim/live/script.h"

namespace waitlab::sim::live {

// Names the descriptor of the channel's memory.
inline constexpr const char* kChannelVariable = "WAITLAB_LIVE_CHANNEL";

inline constexpr ThreadId kPostmasterThread = kSessionsMax;
inline constexpr uint32_t kThreadsMax = 28;
inline constexpr uint32_t kProcessesMax = 48;

inline constexpr int32_t kAnyCore = -1;

// Only speed depends on it, so a failure is ignored.
inline void bind_to_core(int32_t core) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

// Where a process waits for the baton. The epoch counts resets, so a process that a run forked
// cannot be mistaken for the one that has its slot and pid in the next.
struct Seat {
  [[nodiscard]] uint64_t ticket() const {
    return uint64_t{epoch} << 32 | static_cast<uint32_t>(pid);
  }

  uint32_t slot = kProcessesMax;  // This, with no pid, is the driver's.
  int32_t pid = 0;
  uint32_t epoch = 0;
};

class Baton {
 public:
  void pass_to(Seat seat) {
    // Release: the next holder sees all that this one did.
    holder_.store(seat.ticket(), std::memory_order_release);
    ring(seat.slot);
  }
  void ring(uint32_t slot) {
    // Release: whoever sees this ring also sees the new holder.
    bells_[slot].fetch_add(1, std::memory_order_release);
    syscall(SYS_futex, &bells_[slot], FUTEX_WAKE, INT32_MAX);
  }

  // Returns the holder's ticket once `is_wanted` accepts it, or else after the timeout.
  template <typename Predicate>
  uint64_t await(uint32_t slot, const timespec* timeout, Predicate is_wanted) {
    for (;;) {
      // Acquire, both: see pass_to(). The bell is read first, so that no ring is missed.
      const uint32_t ring_count = bells_[slot].load(std::memory_order_acquire);
      const uint64_t holder = holder_.load(std::memory_order_acquire);
      if (is_wanted(holder)) return holder;
      const bool has_failed =
          syscall(SYS_futex, &bells_[slot], FUTEX_WAIT, ring_count, timeout) != 0;
      if (has_failed && errno == ETIMEDOUT) return holder;
    }
  }

 private:
  std::atomic<uint64_t> holder_;
  std::array<std::atomic<uint32_t>, kProcessesMax + 1> bells_;
};

template <typename Item, size_t kCapacity>
class BoundedList {
 public:
  [[nodiscard]] std::span<const Item> items() const {
    return {items_.data(), std::min(size_, kCapacity)};
  }
  // REQUIRES: it is not empty.
  Item& back() { return items_[size_ - 1]; }
  void clear() { size_ = 0; }
  [[nodiscard]] bool append(std::span<const Item> more) {
    if (more.size() > kCapacity - size_) return false;
    std::ranges::copy(more, items_.data() + size_);
    size_ += more.size();
    return true;
  }

 private:
  size_t size_;
  std::array<Item, kCapacity> items_;
};

// A Plan, with nothing in it that points outside the channel.
struct FlatPlan {
  [[nodiscard]] bool assign(const Plan& plan) {
    strategy = plan.strategy;
    choices = plan.choices;
    expected_step_count = plan.expected_step_count;
    fault_gaps = plan.fault_gaps;
    bounds = plan.bounds;
    schedule.clear();
    path.clear();
    choice_bytes.clear();
    return schedule.append(plan.schedule) && path.append(plan.path) &&
           choice_bytes.append(plan.choices.unread_bytes());
  }
  [[nodiscard]] Plan plan() const {
    return {.strategy = strategy,
            .schedule = {schedule.items().begin(), schedule.items().end()},
            .choices = choices.reading(choice_bytes.items()),
            .expected_step_count = expected_step_count,
            .fault_gaps = fault_gaps,
            .bounds = bounds,
            .path = {path.items().begin(), path.items().end()}};
  }

  Plan::Strategy strategy;
  Choices choices;
  uint32_t expected_step_count;
  std::array<Plan::FaultGaps, kFaultsMax> fault_gaps;
  Plan::Bounds bounds;
  BoundedList<Deviation, 1 << 22> schedule;
  BoundedList<Plan::Branch, 1 << 22> path;
  BoundedList<uint8_t, 1 << 20> choice_bytes;
};

inline constexpr FaultId kNoFault = kFaultsMax;

struct RunOptions {
  // By LiveFault: what the plan calls each fault that is to be offered.
  std::array<FaultId, kLiveFaultCount> faults = {kNoFault, kNoFault, kNoFault, kNoFault,
                                                 kNoFault, kNoFault, kNoFault, kNoFault};
  bool has_weak_memory = false;
  bool keeps_steps = false;
  int64_t tick_ns = 0;                   // What each step, and each look at a clock, takes.
  uint64_t step_count_max = UINT64_MAX;  // The run is cut off here.
  uint64_t patience_steps = 3'000'000;   // This many, with nothing for any client, is a hang.
  uint32_t stopping_kinds = 0;           // A bit for each FindingKind that is to end the run.
  std::optional<Ambush> ambush;          // For a random or PCT plan.
};

struct Request {
  enum class Order : uint8_t { kPlay, kTakeSnapshot };
  struct Cue {
    CueKind kind;
    uint32_t first_byte;
    uint32_t byte_count;
    int64_t duration_ns;
  };

  [[nodiscard]] std::span<const Cue> cues_of(uint32_t client) const { return cues[client].items(); }
  [[nodiscard]] std::string_view bytes_of(const Cue& cue) const {
    return {bytes.items().data() + cue.first_byte, cue.byte_count};
  }

  Order order;
  RunOptions options;
  FlatPlan plan;
  std::array<BoundedList<Cue, 1 << 16>, kSessionsMax> cues;
  BoundedList<char, 16 << 20> bytes;
  BoundedList<char, 1 << 20> attachment;
};

enum class Ending : uint8_t {
  kFinished,  // Every client is done, and every process is waiting.
  kStopped,   // By a finding.
  kCutOff,    // At a limit.
};

struct MadeTouch {
  Touch touch;
  bool could_be_stale = false;
};

struct Outcome {
  Ending ending;
  uint32_t last_slot;  // Of the process that ended the run. It is still where it was then.
  uint64_t step_count;
  uint64_t hook_call_count;  // Of the extension's wait hooks.
  uint64_t digest;           // Of the steps.
  int64_t began_ns;
  int64_t ended_ns;
  BoundedList<Deviation, 1 << 22> schedule;
  BoundedList<MadeTouch, 1 << 14> touches;  // The first so many, under a random or PCT plan.
  FlatPlan plan;                            // Its choices and path are as the run left them.
};

// Of the extension's basic blocks.
struct CodeCoverage {
  static constexpr size_t kEdgeCount = 1 << 14;

  uint32_t code_size;
  uint32_t reached_count;
  std::array<uint8_t, kEdgeCount> edge_counts;  // In this run, by a hash of both ends.
  std::array<bool, 64 << 20> is_reached;        // Ever, by CodeOffset.
};

// It is large, but only what is used takes memory. All zeroes is a valid one.
struct Channel {
  Baton baton;
  Seat starter;
  bool is_run_begun;
  bool allows_debugger;
  std::array<int32_t, kProcessesMax> real_pids;  // By slot.
  // Handing the baton to another core takes several times as long, so all follow the driver.
  int32_t drivers_core;
  std::array<int32_t, kProcessesMax> cores;  // By slot: the one that it is bound to, or kAnyCore.
  // Relaxed is enough for the driver's look at this, which only tells it whom to ask after.
  std::atomic<uint32_t> running_slot;
  Request request;
  Outcome outcome;
  CodeCoverage coverage;
  Log log;
};

}  // namespace waitlab::sim::live
