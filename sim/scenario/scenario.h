// A scenario: statements, the clients that send them, and processes that drive the recorder
// directly. docs/scenarios.md is the language; steps.h is its syntax.
#pragma once

#include "hooks/trace/event_catalog.h"
#include "sim/scenario/faults.h"
#include "sim/scenario/steps.h"

namespace waitlab::sim {

// When, in a statement's life, one of its actions happens.
enum class Stage : uint8_t {
  kParse,
  kBind,
  kPlan,
  kStart,
  kExecute,
  kSend,
  kCleanup,
  kDeferred,
  kCommit,
  kAfterCommit,
  kAbort,
};

struct Action {
  // The statement that it runs, if any.
  [[nodiscard]] uint32_t target() const;
  bool operator==(const Action&) const = default;

  Stage stage = Stage::kExecute;
  Deed deed;
};

enum class StatementKind : uint8_t {
  // Every scenario has one statement of each of these kinds, under the kind's name.
  kBegin,
  kCommit,
  kRollback,
  kSavepoint,
  kRelease,
  kRollbackTo,
  kEmpty,
  kInvalid,

  kSelect,
  kInsert,
  kUpdate,
  kDelete,
  kReturning,
  kExpression,

  kUtility,
  kDo,
  kCall,
  kCopy,
  kVacuum,
  kLock,
  kAlter,
  kListen,
  // These seven are `of` another statement.
  kPrepare,
  kExecute,
  kDeclare,
  kFetch,
  kClose,
  kDeclareHold,
  kCopyTo,

  kNotify,
  kStandalone,
  kPrepareTransaction,
  kCommitPrepared,
  kRollbackPrepared,
};
inline constexpr uint32_t kBuiltInStatementCount = 8;

constexpr bool controls_transaction(StatementKind kind) {
  return kind <= StatementKind::kRollbackTo || kind >= StatementKind::kPrepareTransaction;
}
// It is refused inside a transaction block, and commits without awaiting a Sync.
constexpr bool commits_at_once(StatementKind kind) {
  return kind == StatementKind::kStandalone || kind >= StatementKind::kCommitPrepared;
}
constexpr bool takes_label(StatementKind kind) {
  return controls_transaction(kind) && kind >= StatementKind::kSavepoint;
}
constexpr bool declares_cursor(StatementKind kind) {
  return kind == StatementKind::kDeclare || kind == StatementKind::kDeclareHold;
}
constexpr bool is_planned(StatementKind kind) {
  return kind >= StatementKind::kSelect && kind <= StatementKind::kExpression;
}
constexpr bool modifies_rows(StatementKind kind) {
  return kind >= StatementKind::kInsert && kind <= StatementKind::kReturning;
}
constexpr bool is_of_another(StatementKind kind) {
  return kind >= StatementKind::kPrepare && kind <= StatementKind::kCopyTo;
}
// Whether a function, a trigger or a procedure may run it.
constexpr bool can_be_nested(StatementKind kind) {
  return kind >= StatementKind::kSelect && kind <= StatementKind::kCall;
}

struct Statement {
  std::string name;
  StatementKind kind = StatementKind::kSelect;
  uint32_t of = kNobody;
  std::string table;  // If any, it is locked until the transaction ends.
  uint32_t rows = 1;
  std::vector<Action> actions;
  std::string label;                // Of a savepoint or a prepared transaction.
  std::optional<int64_t> query_id;  // Otherwise it comes from the name.

  bool operator==(const Statement&) const = default;
};

// A client of this backend type has a replication connection to a database.
inline constexpr uint32_t kWalsenderType = 6;

// A client, which a backend serves, or a process. Its index is its slot and its thread.
struct Actor {
  std::string name;
  bool is_client = true;
  uint32_t backend_type = 1;
  std::vector<ClientStep> client_steps;
  std::vector<ProcessStep> process_steps;
  uint32_t copies = 1;
  uint32_t copy_of = kNobody;  // Set by unfold(): the slot of the first copy.

  bool operator==(const Actor&) const = default;
};

// What the sampler can group by, as bit numbers.
enum class SampleKey : uint8_t { kType, kState, kTransaction, kQuery };

// As the low bits of an event code, it stands for every event of the type.
inline constexpr uint32_t kAnyEvent = 0xFFFFFF;

struct Settings {
  uint32_t server_version = 18;
  uint32_t seed = 0;                 // For durations that are not fixed.
  uint32_t capture = WAITLAB_TRACE;  // Of every actor, from its start.
  uint32_t query_ids = 1;
  uint32_t spans_as_patch =
      0;  // A client's trace begins and ends where the reference patch's does.
  uint32_t ring_records = 131072;
  uint64_t first_position = 0;
  uint32_t first_pid = 1001;
  uint32_t max_tranches = 192;
  uint32_t io_buckets = WAITLAB_BUCKET_COUNT;
  Duration deadlock_timeout = Duration::of(1'000'000'000);
  Duration wal_write = Duration::of(20'000);
  Duration wal_sync = Duration::of(500'000);
  uint32_t weak_memory = 1;
  uint32_t causal_order = 0;  // As in a proof: see Engine::Options.
  FaultSet faults = 0;        // That a search may inject.
  uint32_t synchronous_commit = 1;
  Duration disk_read = Duration::of(130'000);
  Duration cached_read = Duration::of(3'000);
  Duration file_truncate = Duration::of(1'000'000);

  // The rest are for workloads, which docs/workloads.md describes. A duration of 0 is off.
  Duration run_for;
  Duration round_trip = Duration::of(50'000);
  Duration slow_over = Duration::of(8'000'000);
  Duration sample_every = Duration::of(10'000'000);
  Duration poll_every = Duration::of(100'000'000);
  Duration cpu_quota;
  uint32_t disk_channels = 8;
  uint32_t disk_rivals = 0;
  Duration disk_stall;
  Duration disk_stall_every;
  uint32_t sample_by = 0;  // A bit for each SampleKey.
  std::vector<uint32_t> untimed;

  bool operator==(const Settings&) const = default;
};

struct Expectation {
  enum class Kind : uint8_t { kWrong, kUnknown, kOrder };

  Kind kind = Kind::kWrong;
  std::string of;               // A rule or, for an order, a client or "worker".
  uint32_t server_version = 0;  // 0 holds for any version that has no expectation of its own.
  int64_t duration_ns = 0;
  std::string order;

  bool operator==(const Expectation&) const = default;
};

// A real server has threads besides the actors', which a schedule numbers after those. The Nth.
inline constexpr uint32_t kServerThreadsMax = 28;
std::string server_thread_name(uint32_t index);

struct Scenario {
  // Out of line, since each is slow to compile.
  Scenario();
  Scenario(const Scenario& other);
  Scenario(Scenario&& other) noexcept;
  Scenario& operator=(const Scenario& other);
  Scenario& operator=(Scenario&& other) noexcept;
  ~Scenario();
  bool operator==(const Scenario& other) const;

  // Parallel workers take the slots after the actors'.
  [[nodiscard]] uint32_t worker_slot_count() const;
  [[nodiscard]] uint32_t slot_count() const {
    return static_cast<uint32_t>(actors.size()) + worker_slot_count();
  }
  [[nodiscard]] std::string slot_name(uint32_t slot) const;
  [[nodiscard]] bool is_workload() const { return !settings.run_for.is_zero(); }
  // Whether it has real SQL, or anything else that only a real server can play.
  [[nodiscard]] bool needs_real_server() const;
  [[nodiscard]] bool runs_sql(uint32_t slot) const {
    return slot >= actors.size() || actors[slot].is_client;
  }
  // What pg_stat_statements would call the statement.
  [[nodiscard]] int64_t query_id_of(const Statement& statement) const;

  Settings settings;
  EventCatalog events;
  std::vector<Statement> statements;  // A statement refers only to earlier ones, so none recurses.
  std::vector<Actor> actors;
  std::vector<std::string> server_settings;  // NAME=VALUE.
  std::vector<std::string> setup;            // SQL, run once before any client connects.
  std::vector<std::string> checks;           // Queries that must return no rows after a run.
  Schedule schedule;
  std::vector<Expectation> expectations;
  // Each is whole: this scenario with some settings, statements and clients defined anew.
  std::vector<Scenario> variants;
  std::string variant_name;  // Empty unless this is one.
};

// Why its processes could not each keep their own time, or null if they could.
const char* obstacle_to_causal_order(const Scenario& scenario);

// Why the server could not do `action` as part of `statement`, or null if it could.
const char* objection(const Scenario& scenario, const Statement& statement, const Action& action);

}  // namespace waitlab::sim
