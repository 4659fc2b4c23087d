// What the driver tells the stager: a scenario's statements, as plain data.
#pragma once

#include <array>
#include <span>

#include "sim/scenario/scenario.h"

namespace waitlab::sim::stager {

inline constexpr uint32_t kStatementsMax = 100;
inline constexpr uint32_t kActionsMax = 1000;
inline constexpr uint32_t kTimeoutsMax = 100;
inline constexpr uint32_t kLastRowsMax = 2000;
// As many as the server has process numbers for, since a ring lasts until its number is used again.
inline constexpr uint32_t kWorkerLivesMax = 16;
inline constexpr uint32_t kTablesMax = 16;
inline constexpr uint32_t kLockedRowsMax = 64;
inline constexpr uint32_t kSeriesMax = 2000;
inline constexpr uint32_t kLengthsMax = 80'000;

// Unless the program wants true events, the wait of action N appears in a trace as the LWLock
// "staged N". A Client wait always appears as itself, because a recorder treats those specially.
inline constexpr const char* kStagedPrefix = "staged ";

enum class Verb : uint8_t {
  kWait,
  kCpu,
  kFail,
  kCancel,
  kTerminate,
  kHangUp,
  kCall,
  kTry,
  kCommit,
  kRollback,
  kParallel,
  kLockRow,
  kCapture,
  kCatchUp
};

struct Action {
  Verb verb;
  Stage stage;
  uint32_t event;
  uint32_t times;
  uint32_t argument;  // A statement, a row to lock, a capture level, a catch-up's client or a
                      // failure's turn.
  int64_t duration_ns;
  std::array<char, 6> sqlstate;
  std::array<char, 64> event_name;  // Without its type.
  uint32_t series_number = kNobody;
};

struct StagedStatement {
  StatementKind kind;
  bool returns_rows;
  uint32_t of;
  uint32_t table;  // The table named t<number>, or kNobody.
  uint32_t rows;
  uint32_t first_action;
  uint32_t action_count;
  int64_t query_id;
  std::array<char, 512> sql;  // Ends with the statement's number in a comment.
};

// One client's lengths for the waits of the actions that name this series.
struct Series {
  uint32_t client;
  uint32_t number;
  uint32_t first_length;
  uint32_t length_count;
};

enum class TimeoutKind : uint8_t { kStatement, kLock, kIdle, kIdleInTransaction };

// A scenario changes a timeout without sending a message, so replies say when.
struct Timeout {
  uint32_t client;
  uint32_t after_reply;  // The first ReadyForQuery is reply 1.
  TimeoutKind kind;
  int32_t milliseconds;
};

// A DataRow that no hook follows, and that ends a batch.
struct LastRow {
  uint32_t client;
  uint32_t reply;  // As Timeout counts them.
};

struct Program {
  [[nodiscard]] std::span<const Action> actions_of(uint32_t statement) const {
    return std::span(actions).subspan(statements[statement].first_action,
                                      statements[statement].action_count);
  }

  bool wants_true_events;
  std::array<char, 64> capture_setting;  // The name of the extension's, if it has one.
  uint32_t action_count;
  uint32_t timeout_count;
  uint32_t last_row_count;
  uint32_t series_count;
  uint32_t length_count;
  std::array<StagedStatement, kStatementsMax> statements;
  std::array<Action, kActionsMax> actions;
  std::array<Timeout, kTimeoutsMax> timeouts;
  std::array<LastRow, kLastRowsMax> last_rows;
  std::array<Series, kSeriesMax> series;
  std::array<int64_t, kLengthsMax> lengths;  // Last, since only those in use are sent.
};

}  // namespace waitlab::sim::stager
