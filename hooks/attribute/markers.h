// The classes of the reference patch's markers that analyses of a trace have in common.
#pragma once

#include "hooks/trace/trace.h"

namespace waitlab {

inline bool is_idle_marker(RecordKind kind) {
  return kind == RecordKind::kIdle || kind == RecordKind::kIdleInTransaction;
}

inline bool is_start_marker(const Row& row) {
  return row.kind == RecordKind::kQueryStart || row.kind == RecordKind::kExecStart ||
         row.kind == RecordKind::kUtilityStart;
}

// A commit or abort inside a utility command, such as a procedure's, has a depth and is not one.
inline bool ends_transaction(const Row& row) {
  return (row.kind == RecordKind::kTxnCommit || row.kind == RecordKind::kTxnAbort) &&
         row.depth == 0;
}

// A marker that no statement runs across, in the reference rule's eyes.
inline bool is_fence(const Row& row) { return is_idle_marker(row.kind) || ends_transaction(row); }

inline bool is_client_read(const EventName& name) {
  return name.is_client_wait && name.event == "ClientRead";
}

// Decides which markers open a statement, as the reference rule does.
class StatementTracker {
 public:
  enum class Role : uint8_t {
    kOther,  // Nested, or no start marker.
    kOpens,
    kJoins,  // An outer ExecStart or UtilityStart that continues the newest statement.
  };

  // Takes every marker of one backend, in order.
  Role take(const Row& marker) {
    Role role = Role::kOther;
    if (is_start_marker(marker)) {
      if (is_outer(marker)) {
        role = joinable_ && marker.kind != RecordKind::kQueryStart ? Role::kJoins : Role::kOpens;
        joinable_ = marker.kind != RecordKind::kExecStart;
      }
      if (marker.kind == RecordKind::kUtilityStart) ++utility_count_;
    } else if (marker.kind == RecordKind::kUtilityEnd) {
      if (utility_count_ > 0) --utility_count_;
      if (is_outer(marker)) joinable_ = false;
    } else if (is_fence(marker)) {
      joinable_ = false;
      if (marker.kind != RecordKind::kTxnCommit) utility_count_ = 0;
    }
    return role;
  }

  [[nodiscard]] bool in_utility() const { return utility_count_ > 0; }
  [[nodiscard]] bool is_outer(const Row& marker) const {
    return marker.depth == 0 && !in_utility();
  }

 private:
  int64_t utility_count_ = 0;
  bool joinable_ = false;
};

}  // namespace waitlab
