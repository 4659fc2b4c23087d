// The server's processes, as the server sees them: fork, exit, waitpid and pids work on this table.
#pragma once

#include <span>

#include "sim/live/runtime/channel.h"
#include "sim/live/runtime/memory.h"

namespace waitlab::sim::live {

inline constexpr int64_t kNever = INT64_MAX;
inline constexpr int64_t kSecondNs = 1'000'000'000;

// Why a process is not running.
struct Blockage {
  enum class Kind : uint8_t { kNone, kPoll, kSemaphore, kSpinlock, kSleep, kSpin };

  Kind kind = Kind::kNone;
  uintptr_t object = 0;  // The semaphore or the spinlock.
  int64_t deadline_ns = kNever;
};

struct Process {
  enum class State : uint8_t { kUnused, kLive, kExited, kReaped };

  [[nodiscard]] bool is_live() const { return state == State::kLive; }
  [[nodiscard]] uint32_t slot() const;

  State state = State::kUnused;
  bool is_in_snapshot = false;
  ThreadId thread = 0;
  int32_t pid = 0;
  int32_t parent_pid = 0;
  int32_t exit_status = 0;
  uint64_t pending_signals = 0;
  int64_t alarm_ns = kNever;
  Blockage blockage;
};

// This process. It is null until the runtime is attached.
extern Process* self;

std::span<Process> processes();
Process& postmaster();
// Each returns null if there is no such live process.
Process* process_with_pid(int32_t pid);
Process* process_of(ThreadId thread);

void become_postmaster();
// Tells the driver what kind of process this is, once it knows that itself.
void announce_kind();

}  // namespace waitlab::sim::live
