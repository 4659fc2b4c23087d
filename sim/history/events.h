// What a host writes down about a run: each call that it made into the subject, what readers were
// given, and who truly caused each wait. Properties work from these and nothing else.
#pragma once

#include <waitlab/subject.h>

#include <memory>
#include <optional>

#include "hooks/attribute/account.h"
#include "sim/scenario/scenario.h"

namespace waitlab::sim {

// ---- Order ----

// Each slot counts its own ticks, whatever the clock does. Two slots' ticks cannot be compared.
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

// One call, in the ticks of every slot: a vector clock for its beginning and one for its end. A
// host that knows less of the order gives wider intervals, and properties then ask less.
using Intervals = std::vector<Interval>;

// ---- The truth ----

// Who a wait is for: one of the three below, or a slot's request. Those are numbered from 3.
struct Owner {
  uint32_t number = 0;
  uint32_t slot = 0;

  [[nodiscard]] constexpr bool is_request() const { return number >= kFirstRequest; }
  bool operator==(const Owner&) const = default;

  static constexpr uint32_t kFirstRequest = 3;
};
inline constexpr Owner kBackground = {0};
inline constexpr Owner kIdle = {1};
inline constexpr Owner kIdleInTransaction = {2};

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
  Owner owner = kBackground;
  Phase phase = Phase::kNone;
  Activity activity = Activity::kOrdinary;
};

// What a marker's statement runs inside, if it is not a top-level one.
enum class Nesting : uint8_t { kTopLevel, kNested, kTrigger, kWorker };

// clang-format off

// A backend takes up a message, or one statement of a Query, which is then `within` that Query.
struct RequestBegun { Owner request; const Message* message; uint32_t statement; Owner within; };
// The request is now an execution. `parse` prepared its statement, if anything did.
struct RequestExecuted { Owner request; Owner parse; };
// The execution is answered with an error.
struct RequestFailed { Owner request; };

// ---- Calls that a process makes with its own state ----

namespace call {
struct StartProcess { waitlab_owner owner; uint32_t backend_type; };
struct Exit {};
struct Die {};  // Not a call: the process was killed.
struct SetLevel { waitlab_level level; };
struct SafePoint {};
struct Flush {};
struct Recover {};
struct StartWait { uint32_t event; };
struct EndWait {};
struct Observe { waitlab_signal signal; };
struct WriteMarker { waitlab_record marker; };
struct EndSession {};
struct ExchangeHooks { bool leaves_hooks_on; };
struct ResetOwn {};
struct CountIo { uint32_t io; uint32_t operation_count; int64_t duration_ns; };
struct FlushIo { bool force; waitlab_io_flush outcome; Intervals when; };
}  // namespace call

// ---- Calls that anyone may make ----

namespace visit {
struct Trace {
  waitlab_cursor from;
  waitlab_trace_read read;  // Here and below, its pointer is null, and the vector has the rows.
  std::vector<waitlab_record> records;
  bool is_kept;  // The run's trace is made from these.
};
struct Sweep {};
struct Statistics {
  waitlab_owner owner;
  waitlab_statistics_read read;
  std::vector<waitlab_event_statistics> rows;
};
struct Reset { waitlab_owner owner; };  // Pid 0 for a reset of all.
struct Totals { waitlab_totals_read read; std::vector<waitlab_event_total> rows; };
struct ResetTotals {};
struct Io { uint32_t backend_type; std::vector<waitlab_io_cell> cells; };
struct ResetIo {};
}  // namespace visit

// ---- What a workload measures ----

struct Lap { uint32_t slot; int64_t latency_ns; };  // From the moment that it was due.
struct UntimedWait { uint32_t event; };

// clang-format on

struct Call {
  std::variant<call::StartProcess, call::Exit, call::Die, call::SetLevel, call::SafePoint,
               call::Flush, call::Recover, call::StartWait, call::EndWait, call::Observe,
               call::WriteMarker, call::EndSession, call::ExchangeHooks, call::ResetOwn,
               call::CountIo, call::FlushIo>
      what;
  uint32_t slot = 0;
  Interval when;
  Label label;
  int64_t first_clock_ns = 0;  // What the subject read, or else the time of the call.
  int64_t last_clock_ns = 0;
  waitlab_transaction transaction = WAITLAB_NO_TRANSACTION;
  Nesting nesting = Nesting::kTopLevel;
  bool exiting = false;
  bool in_worker = false;
  bool inside_another = false;  // It came from a handler, a hook or a lock wait in another call.
  bool read_clock = false;
  bool clock_lied = false;
  bool saw_stale = false;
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

struct Visit {
  // Its place among the calls of a slot: by default, the one that it is about.
  [[nodiscard]] Interval in(uint32_t of_slot) const { return when[of_slot]; }
  [[nodiscard]] Interval in_slot() const { return when[slot]; }
  [[nodiscard]] bool has_returned() const { return in_slot().returned != kNeverTick; }
  // REQUIRES: one of the two has a reader.
  [[nodiscard]] bool before(const Visit& other) const {
    const uint32_t lane = reader != kNobody ? reader : other.reader;
    return in(lane).before(other.in(lane));
  }

  std::variant<visit::Trace, visit::Sweep, visit::Statistics, visit::Reset, visit::Totals,
               visit::ResetTotals, visit::Io, visit::ResetIo>
      what;
  uint32_t reader = kNobody;  // Nobody, for the test-bed's own reads.
  uint32_t slot = 0;
  Intervals when;
  waitlab_result result = WAITLAB_OK;
  bool saw_stale = false;
};

// What a workload's sampler sees of one process: its published wait, and pg_stat_activity's row.
struct Sample {
  uint32_t slot;
  int32_t pid;
  uint32_t backend_type;
  uint32_t event;        // 0 is no wait: the CPU, or the queue for it.
  uint64_t wait_number;  // Of that process.
  bool is_reading;
  bool in_transaction;
  std::optional<int64_t> query_id;
};

struct FaultStruck {
  uint32_t slot;
  FaultId fault;
};

// Something wrong that only the host can see. The property of that name reports it.
struct Misconduct {
  std::string property;
  uint32_t slot;  // kNobody, if `detail` says who.
  std::string detail;
};

// ---- What a real server shows ----

// The answer to one query. Its rows are those of the last statement that returned any.
struct Answer {
  enum class Role : uint8_t {
    kStep,
    kProbe,  // Asked once the faults are over, to see that the connection still works.
    kCheck,
  };

  Role role = Role::kStep;
  uint32_t slot = kNobody;  // Nobody, for a check.
  int32_t pid = 0;
  std::string sql;
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;  // A null is empty.
  std::string sqlstate;                        // These two: of its error, if it had one.
  std::string message;
};

// The times are by the server's own steady clock, from before the begin hook was called until after
// the end hook returned. A wait that never ends lasts until its process or the run does.
struct ServerWait {
  int32_t pid;
  std::string event;  // Such as "Lock:tuple".
  int64_t began_ns;
  int64_t ended_ns;
};

// Ends the history of a real server.
struct ServerRun {
  uint64_t digest;  // Of every step, and of all that the clients were sent.
  // The properties that the host was in a position to see violated. It has reported any that was.
  std::vector<std::string_view> watched;
  std::shared_ptr<const std::vector<ServerWait>> earlier_waits;  // From before the run began.
};

// What the subject declares about itself. It comes before any call.
struct TraitsDeclared {
  waitlab_traits traits;
};

// The host has looked for memory that nothing points to, and reported any that it found.
struct LeaksSought {};

// Calls were abandoned, so what the subject holds need not match anything.
struct CutShort {};
// The run has no schedule, so nobody looked at the subject's shared accesses.
struct AccessesUnwatched {};

// For people: a message, a hook call, a reply or a wait, in the notation of docs/server.md.
struct Note {
  enum class Kind : uint8_t { kMessage, kOrder, kUnobserved, kObserveFromHere };

  uint32_t slot;
  Kind kind;
  int64_t time_ns;
  std::string text;
};

using Event = std::variant<Call, Visit, RequestBegun, RequestExecuted, RequestFailed, FaultStruck,
                           Misconduct, CutShort, AccessesUnwatched, Note, Sample, Lap, UntimedWait,
                           Answer, ServerWait, ServerRun, TraitsDeclared, LeaksSought>;

}  // namespace waitlab::sim
