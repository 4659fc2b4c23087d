#include "hooks/record/reference_markers.h"

namespace waitlab::record {

std::optional<Marker> ReferenceMarkers::on_signal(const waitlab_signal& signal,
                                                  const waitlab_server_state& state, bool tracing) {
  switch (signal.kind) {
    case WAITLAB_ANALYZED: return open(RecordKind::kQueryStart, signal.query_id);
    case WAITLAB_ENTER: return enter(signal, tracing);
    case WAITLAB_LEAVE:
    case WAITLAB_UNWIND: return leave(signal);
    case WAITLAB_COMMITTED:
    case WAITLAB_PREPARED: return end_transaction(RecordKind::kTxnCommit, state);
    case WAITLAB_ABORTED: return end_transaction(RecordKind::kTxnAbort, state);
    default: return std::nullopt;
  }
}

std::optional<Marker> ReferenceMarkers::on_client_read(const waitlab_server_state& state) {
  if (stage_ != Stage::kAfter || utility_depth_ != 0) return std::nullopt;
  stage_ = Stage::kIdle;
  const bool live = state.transaction == WAITLAB_LIVE_TRANSACTION;
  return Marker{live ? RecordKind::kIdleInTransaction : RecordKind::kIdle};
}

std::optional<Marker> ReferenceMarkers::enter(const waitlab_signal& signal, bool tracing) {
  std::optional<Marker> marker;
  if (signal.frame == WAITLAB_UTILITY) {
    marker = open(RecordKind::kUtilityStart, signal.query_id);
    ++utility_depth_;
    untraced_utilities_ = untraced_utilities_ << 1 | (tracing ? 0 : 1);
    return marker;
  }
  if (signal.frame == WAITLAB_EXECUTOR_START)
    marker = open(RecordKind::kExecStart, signal.query_id);
  ++executor_depth_;
  return marker;
}

std::optional<Marker> ReferenceMarkers::leave(const waitlab_signal& signal) {
  const bool returned = signal.kind == WAITLAB_LEAVE;
  if (signal.frame == WAITLAB_UTILITY) {
    --utility_depth_;
    const bool start_was_traced = (untraced_utilities_ & 1) == 0;
    untraced_utilities_ >>= 1;
    if (returned || start_was_traced) return close(RecordKind::kUtilityEnd, signal.query_id);
    return std::nullopt;
  }
  --executor_depth_;
  if (signal.frame != WAITLAB_EXECUTOR_END || !returned) return std::nullopt;
  return close(RecordKind::kExecEnd, signal.query_id);
}

Marker ReferenceMarkers::open(RecordKind kind, int64_t query_id) {
  stage_ = Stage::kOpen;
  return {kind, executor_depth_, query_id};
}

Marker ReferenceMarkers::close(RecordKind kind, int64_t query_id) {
  if (frame_count() == 0) stage_ = Stage::kAfter;
  return {kind, executor_depth_, query_id};
}

Marker ReferenceMarkers::end_transaction(RecordKind kind, const waitlab_server_state& state) {
  // A FATAL error exits without unwinding, so the depth would be that of calls which never return.
  const uint32_t depth = state.exiting ? 0 : utility_depth_;
  if (depth == 0) stage_ = Stage::kAfter;
  return {kind, depth};
}

}  // namespace waitlab::record
