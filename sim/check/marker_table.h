// The reference patch's table of markers, restated: which one each of the server's signals is due.
#pragma once

#include "sim/check/entry.h"
#include "sim/support/check.h"

namespace waitlab::sim {

class MarkerTable {
 public:
  struct Due {
    RecordKind kind;
    size_t depth = 0;
    int64_t query_id = 0;
  };

  void new_ring() { idle_is_due_ = idle_may_be_due_ = false; }

  std::optional<Due> after(const Call& call, const waitlab_signal& signal, bool tracing) {
    if (signal.kind == WAITLAB_LEAVE || signal.kind == WAITLAB_UNWIND) return leave(signal);
    if (signal.kind >= WAITLAB_COMMITTED && signal.kind <= WAITLAB_ABORTED) {
      const size_t depth = call.exiting ? 0 : utility_count();
      if (depth == 0) idle_is_due_ = true;
      return Due{signal.kind == WAITLAB_ABORTED ? RecordKind::kTxnAbort : RecordKind::kTxnCommit,
                 depth};
    }
    std::optional<Due> due;
    const auto open = [&](RecordKind kind) {
      due = {kind, stack_.size() - utility_count(), signal.query_id};
      new_ring();
    };
    if (signal.kind == WAITLAB_ANALYZED) open(RecordKind::kQueryStart);
    if (signal.kind != WAITLAB_ENTER) return due;
    if (signal.frame == WAITLAB_EXECUTOR_START) open(RecordKind::kExecStart);
    if (signal.frame == WAITLAB_UTILITY) open(RecordKind::kUtilityStart);
    stack_.push_back({signal.frame == WAITLAB_UTILITY, tracing});
    return due;
  }

  // Whether an idle marker comes before this ClientRead, and if so whether it may be missing.
  std::optional<Loss> before_client_read(const Call& call) {
    if (utility_count() != 0 || !(idle_is_due_ || idle_may_be_due_)) return std::nullopt;
    const bool certain = idle_is_due_ && !call.hooks_bypassed;
    idle_is_due_ = false;
    idle_may_be_due_ = call.hooks_bypassed;
    return certain ? Loss::kNone : Loss::kHooksBypassed;
  }

 private:
  struct Frame {
    bool is_utility;
    bool traced;
  };

  [[nodiscard]] size_t utility_count() const {
    return std::count_if(stack_.begin(), stack_.end(), [](Frame it) { return it.is_utility; });
  }

  std::optional<Due> leave(const waitlab_signal& signal) {
    WAITLAB_CHECK(!stack_.empty());
    const Frame frame = stack_.back();
    stack_.pop_back();
    const bool returned = signal.kind == WAITLAB_LEAVE;
    const bool is_due = frame.is_utility ? returned || frame.traced
                                         : returned && signal.frame == WAITLAB_EXECUTOR_END;
    if (!is_due) return std::nullopt;
    if (stack_.empty()) idle_is_due_ = true;
    return Due{frame.is_utility ? RecordKind::kUtilityEnd : RecordKind::kExecEnd,
               stack_.size() - utility_count(), signal.query_id};
  }

  std::vector<Frame> stack_;
  bool idle_is_due_ = false;
  bool idle_may_be_due_ = false;
};

}  // namespace waitlab::sim
