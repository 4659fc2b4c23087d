// The server's own log of a run: every call that it made into the subject, what readers were given,
// and who truly caused each wait. Checkers work from this and nothing else.
#pragma once

#include <waitlab/types.h>

#include <string>
#include <vector>

#include "hooks/attribute/account.h"
#include "sim/scenario/scenario.h"

namespace waitlab::sim {

// Orders everything in a run, whatever the clock does.
using Tick = uint32_t;
inline constexpr Tick kNeverTick = UINT32_MAX;

struct Interval {
  Tick began = kNeverTick;
  Tick returned = kNeverTick;

  [[nodiscard]] bool before(Interval other) const { return returned < other.began; }
  [[nodiscard]] bool overlaps(Interval other) const {
    return began < other.returned && other.began < returned;
  }
};

// ---- The truth ----

using OwnerId = uint32_t;
inline constexpr OwnerId kBackground = 0;
inline constexpr OwnerId kIdle = 1;
inline constexpr OwnerId kIdleInTransaction = 2;
inline constexpr OwnerId kFirstRequest = 3;

// A message, which may later turn out to be, or to be part of, an execution.
struct Request {
  OwnerId part_of = kBackground;  // Itself, until then.
  uint32_t slot = 0;
  const Step* message = nullptr;
  uint32_t statement = kNobody;
  bool is_execution = false;
  bool failed = false;  // An execution that was answered with an error.
};

// Finer than a phase; used only to describe and to group a rule's mistakes.
enum class Activity : uint8_t {
  kOrdinary,
  kInterrupt,
  kWorker,
  kPortalCleanup,
  kAfterCommit,
  kAbort,
};

struct Label {
  OwnerId owner = kBackground;
  Phase phase = Phase::kNone;
  Activity activity = Activity::kOrdinary;
};

// What a marker's statement runs inside, if it is not a top-level one.
enum class Nesting : uint8_t { kTopLevel, kNested, kTrigger, kWorker };

// ---- Calls that a process made with its own state ----

enum class CallKind : uint8_t {
  kStartProcess,
  kExit,
  kDied,
  kSetLevel,
  kSafePoint,
  kFlush,
  kRecover,
  kStartWait,
  kEndWait,
  kObserve,
  kEndSession,
  kExchangeHooks,
  kResetOwn,
  kCountIo,
  kFlushIo,
};

struct Call {
  CallKind kind = CallKind::kFlush;
  // An event, a level, a pid, a kind of I/O, whether to force a flush, or whether hooks stay on.
  uint32_t argument = 0;
  int64_t amount = 0;  // A start time, or an I/O's duration.
  uint32_t count = 0;  // An I/O's operations, or what a flush returned.
  waitlab_signal signal{};
  Interval when;
  int64_t first_clock_ns = 0;  // What the subject read, or else the time of the call.
  int64_t last_clock_ns = 0;

  Label label;
  Nesting nesting = Nesting::kTopLevel;
  waitlab_transaction transaction = WAITLAB_NO_TRANSACTION;
  bool exiting = false;
  bool in_worker = false;

  bool inside_another = false;  // It came from a handler, a hook or a lock wait in another call.
  bool read_clock = false;
  bool refused_memory = false;
  bool blocked = false;
  bool interrupted = false;
  bool hooks_bypassed = false;  // They were off, or a chained one dropped the call or threw.
  bool hook_threw = false;

  // The timed pair's conduct.
  bool changed_errno = false;
  bool wrong_wait_word = false;
  bool reentered_hook = false;
  bool broke_chain = false;
  bool clock_is_late = false;  // An earlier end hook ran before any reading of the clock.
};

// ---- Calls that anyone may make ----

struct Visit {
  uint32_t reader = kNobody;  // Nobody, for the test-bed's own reads at rest.
  uint32_t slot = 0;
  Interval when;
  waitlab_result result = WAITLAB_OK;
  bool saw_stale = false;
};

struct TraceVisit : Visit {
  waitlab_cursor from{};
  waitlab_trace_read read{};  // Its pointer is null; see `records`.
  std::vector<waitlab_record> records;
  bool is_final = false;  // The last word on this ring, from which the run's trace is made.
};

struct StatisticsVisit : Visit {
  waitlab_owner owner{};
  waitlab_statistics_read read{};
  std::vector<waitlab_event_statistics> rows;
};

struct TotalsVisit : Visit {
  waitlab_totals_read read{};
  std::vector<waitlab_event_total> rows;
};

struct ResetVisit : Visit {
  waitlab_owner owner{};  // Pid 0 for a reset of all.
};

struct IoVisit : Visit {
  uint32_t backend_type = 0;
  std::vector<waitlab_io_cell> cells;
};

// ---- For people ----

// A message, a hook call, a reply or a wait, in the notation of docs/server.md.
struct Note {
  enum class Kind : uint8_t { kMessage, kOrder, kUnobserved };

  Kind kind;
  int64_t time_ns;
  std::string text;
};

// One process, from its start to its exit.
struct Life {
  uint32_t slot = 0;
  waitlab_owner owner{};
  std::vector<Note> notes;
};

struct Misconduct {
  enum class Kind : uint8_t { kSlowPathInHook, kRaised, kOverran };

  Kind kind;
  uint32_t slot;
  std::string detail;
};

struct History {
  // The execution or the message that `id` came to, or one of the three fixed owners.
  [[nodiscard]] OwnerId resolve(OwnerId id) const {
    while (id >= kFirstRequest && requests[id].part_of != id) id = requests[id].part_of;
    return id;
  }

  std::vector<Request> requests = std::vector<Request>(kFirstRequest);
  std::vector<Life> lives;
  std::vector<std::vector<Call>> calls;  // By slot.

  std::vector<TraceVisit> trace_reads;
  std::vector<Visit> sweeps;
  std::vector<StatisticsVisit> statistics_reads;
  std::vector<ResetVisit> resets;
  std::vector<TotalsVisit> totals_reads;
  std::vector<Visit> totals_resets;
  std::vector<IoVisit> io_reads;
  std::vector<Visit> io_resets;

  std::vector<Misconduct> misconduct;
};

}  // namespace waitlab::sim
