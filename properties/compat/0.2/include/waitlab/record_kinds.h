// One entry of a trace: a finished wait or a marker. Recorders and their checkers share these
// words, so they live apart from both. Unlike its neighbours, this header is C++.
#pragma once

#include <cstdint>

namespace waitlab {

enum class RecordKind : uint8_t {
  kWait,

  // The reference patch's nine markers.
  kQueryStart,
  kExecStart,
  kExecEnd,
  kUtilityStart,
  kUtilityEnd,
  kTxnCommit,
  kTxnAbort,
  kIdle,
  kIdleInTransaction,

  // The markers that the exact rule adds. All but the last two end a message or a statement.
  kParseComplete,
  kBindComplete,
  kCommandComplete,
  kErrorResponse,
  kMessageEnd,
  kSessionEnd,
  kWorkerStart,
  kCursorStart,

  // A marker in a trace file that this version does not know.
  kOtherMarker,
};

constexpr bool is_reference_marker(RecordKind kind) {
  return kind >= RecordKind::kQueryStart && kind <= RecordKind::kIdleInTransaction;
}

constexpr bool is_boundary(RecordKind kind) {
  return kind >= RecordKind::kParseComplete && kind <= RecordKind::kSessionEnd;
}

// What the process was doing when it wrote a record, as far as it could tell then. Every record
// carries its own scope, so that losing the records before it does not change its meaning.
enum class Scope : uint8_t {
  kNone,     // The recorder does not write scopes.
  kUnknown,  // The signals cannot tell.
  kBackground,
  kIdle,
  kIdleInTransaction,
  kParse,    // A request that has not started to execute; a later marker says whose it was.
  kPlan,     // The same, after parse analysis.
  kExecute,  // The link names the execution.
  kCommit,   // The link names the transaction's last execution, if it had one.
  kMessage,  // The link names the marker that ended a message which executed nothing.
  kWorker,   // The link names this parallel worker's WorkerStart.
};

inline constexpr int64_t kNoLink = -1;

struct Record {
  RecordKind kind = RecordKind::kWait;
  Scope scope = Scope::kNone;
  uint32_t detail = 0;       // A wait's event code, or a marker's depth.
  int64_t timestamp_ns = 0;  // For a wait, the moment it ended.
  int64_t value = 0;         // A wait's duration in ns, or a marker's query id.
  int64_t link = kNoLink;    // The position of this record or an earlier one in the same ring.

  bool operator==(const Record&) const = default;
};

}  // namespace waitlab
