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

}  // namespace waitlab
