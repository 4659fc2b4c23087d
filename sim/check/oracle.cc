#include "sim/check/oracle.h"

#include <algorithm>
#include <utility>

namespace waitlab::sim {
namespace {

// The reference patch's table of markers, restated.
class MarkerTable {
 public:
  struct Due {
    RecordKind kind;
    size_t depth = 0;
    int64_t query_id = 0;
  };

  void new_ring() { idle_is_due_ = idle_may_be_due_ = false; }

  std::optional<Due> after(const Call& call, bool tracing) {
    const waitlab_signal& signal = call.signal;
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

class Oracle {
 public:
  Oracle(const Run& run, Findings& findings) : run_(run), findings_(findings) {}

  SlotTruth derive(uint32_t slot) {
    for (const Call& call : run_.history.calls[slot])
      wait_count_ += call.kind == CallKind::kEndWait ? 1 : 0;
    truth_.lifetime_waits.reserve(wait_count_);
    for (const Call& call : run_.history.calls[slot]) {
      if (!call.inside_another) follow(call);
    }
    for (TrueRing& ring : truth_.rings) apply_sweeps(ring);
    for (const Deviation& deviation : run_.schedule) {
      truth_.saw_stale |= deviation.decision == Decision::kStale && deviation.thread == slot;
    }
    return std::move(truth_);
  }

 private:
  struct OpenWait {
    const Call* start;
    Loss loss;
    bool predates_ring;
  };
  struct Unsettled {
    std::vector<Entry>* list;
    size_t index;
  };

  [[nodiscard]] bool has(waitlab_feature feature) const { return (run_.features & feature) != 0; }

  void follow(const Call& call) {
    switch (call.kind) {
      case CallKind::kStartProcess: return be_born(call);
      case CallKind::kExit:
      case CallKind::kDied: return end_life(call);
      case CallKind::kSetLevel: return set_level(call);
      case CallKind::kSafePoint: return attach(call);
      case CallKind::kFlush: return settle(call);
      case CallKind::kRecover: return findings_.reach(Probe::kErrorEndedWait, open_.has_value());
      case CallKind::kStartWait: return start_wait(call);
      case CallKind::kEndWait: return end_wait(call);
      case CallKind::kObserve: return observe(call);
      case CallKind::kEndSession: return allow_exact_marker(call);
      case CallKind::kExchangeHooks:
        if (!open_ || call.argument != 0) return;
        open_->loss = Loss::kHooksBypassed;
        return findings_.reach(Probe::kHooksRemovedMidWait);
      case CallKind::kResetOwn:
        settle(call);
        if (tenancy_ != nullptr)
          tenancy_->own_resets.push_back({tenancy_->waits.size(), call.when});
        return;
      default: return;
    }
  }

  void be_born(const Call& call) {
    findings_.reach(Probe::kSlotReused, owner_.pid != 0);
    findings_.reach(Probe::kPidReused, owner_.pid == static_cast<int32_t>(call.argument));
    owner_ = {static_cast<int32_t>(call.argument), call.amount};
    markers_ = {};
  }

  void end_life(const Call& call) {
    const bool died = call.kind == CallKind::kDied;
    if (died) {
      for (const Unsettled entry : unsettled_) (*entry.list)[entry.index].loss = Loss::kDeath;
      unsettled_.clear();
    }
    settle(call);
    // Nothing tidies up after a process that was killed, so what it held may linger.
    const Interval ends = {call.when.began, died ? kNeverTick : call.when.returned};
    if (tenancy_ != nullptr) tenancy_->ends = ends;
    if (ring_ != nullptr && !died) ring_->orphaned = call.when;
    if (ring_ != nullptr && !has(WAITLAB_HAS_ORPHANS)) ring_->ends = ends;
    tenancy_ = nullptr;
    ring_ = nullptr;
    level_ = WAITLAB_OFF;
    open_.reset();
  }

  void set_level(const Call& call) {
    settle(call);
    findings_.reach(Probe::kLevelChangedMidWait, open_.has_value());
    if (open_) open_->loss = Loss::kLevelChanged;
    level_ = static_cast<waitlab_level>(call.argument);
    if (ring_ != nullptr && level_ != WAITLAB_TRACE)
      std::exchange(ring_, nullptr)->ends = call.when;
    if (tenancy_ != nullptr && level_ == WAITLAB_OFF)
      std::exchange(tenancy_, nullptr)->ends = call.when;
    if (tenancy_ == nullptr && level_ != WAITLAB_OFF) {
      tenancy_ = &truth_.tenancies.emplace_back();
      tenancy_->waits.reserve(wait_count_ - truth_.lifetime_waits.size());
      tenancy_->owner = owner_;
      tenancy_->starts.began = call.when.began;
    }
    attach(call);
  }

  // Until a safe point passes with no refusal, a subject may lack its table as well as its ring.
  void attach(const Call& call) {
    findings_.reach(Probe::kAttachRefused, call.refused_memory);
    if (call.refused_memory || tenancy_ == nullptr) return;
    tenancy_->starts.returned = std::min(tenancy_->starts.returned, call.when.returned);
    if (level_ != WAITLAB_TRACE || ring_ != nullptr) return;

    findings_.reach(Probe::kAttachRetried, call.kind != CallKind::kSetLevel);
    for (TrueRing& earlier : truth_.rings) {
      findings_.reach(Probe::kOrphanReclaimed, earlier.ends.began == kNeverTick);
      earlier.ends = {std::min(earlier.ends.began, call.when.began),
                      std::min(earlier.ends.returned, call.when.returned)};
    }
    ring_ = &truth_.rings.emplace_back();
    ring_->entries.reserve(2 * wait_count_);
    ring_->starts = call.when;
    ring_->pid = owner_.pid;
    markers_.new_ring();
    if (open_) open_->predates_ring = true;
  }

  void apply_sweeps(TrueRing& ring) const {
    for (const Visit& sweep : run_.history.sweeps) {
      if (ring.orphaned.began >= sweep.when.returned) continue;
      ring.ends.began = std::min(ring.ends.began, sweep.when.began);
      if (ring.orphaned.before(sweep.when)) {
        ring.ends.returned = std::min(ring.ends.returned, sweep.when.returned);
      }
    }
  }

  void start_wait(const Call& call) {
    findings_.reach(Probe::kWaitSuperseded, open_.has_value());
    open_.reset();
    if (level_ == WAITLAB_OFF) return;
    if (!call.hooks_bypassed) settle(call);
    open_ = {&call, call.hooks_bypassed ? Loss::kHooksBypassed : Loss::kNone, false};
    if (call.argument != WAITLAB_CLIENT_READ || ring_ == nullptr || !has(WAITLAB_HAS_MARKERS))
      return;
    if (const std::optional<Loss> loss = markers_.before_client_read(call)) {
      const bool live = call.transaction == WAITLAB_LIVE_TRANSACTION;
      add_marker({live ? RecordKind::kIdleInTransaction : RecordKind::kIdle}, *loss, call);
    }
  }

  void end_wait(const Call& call) {
    findings_.reach(Probe::kEndWithoutStart, !open_ && level_ != WAITLAB_OFF);
    const std::optional<OpenWait> open = std::exchange(open_, std::nullopt);
    if (!open || tenancy_ == nullptr) return;
    const int64_t duration_ns = call.first_clock_ns - open->start->last_clock_ns;
    findings_.reach(Probe::kClockSteppedBack, duration_ns < 0);
    Entry wait = {.loss = call.hooks_bypassed ? Loss::kHooksBypassed : open->loss,
                  .detail = open->start->argument,
                  .value = std::max<int64_t>(duration_ns, 0),
                  .timestamp_ns = call.first_clock_ns,
                  .other_timestamp_ns = call.first_clock_ns,
                  .born = call.when.began};
    const auto add_to = [&](std::vector<Entry>& list, bool attaching) {
      unsettled_.push_back({&list, list.size()});
      list.push_back(wait);
      if (attaching) list.back().loss = Loss::kAttaching;
    };
    const bool table_is_late = tenancy_->starts.returned > open->start->when.began;
    add_to(truth_.lifetime_waits, table_is_late);
    add_to(tenancy_->waits, table_is_late);
    if (ring_ != nullptr) add_to(ring_->entries, open->predates_ring);
  }

  void observe(const Call& call) {
    const waitlab_signal& signal = call.signal;
    const bool starts_executor =
        signal.kind == WAITLAB_ENTER && signal.frame == WAITLAB_EXECUTOR_START;
    if (signal.kind == WAITLAB_ANALYZED || starts_executor) attach(call);
    if (signal.kind == WAITLAB_REPLY || (starts_executor && call.in_worker))
      allow_exact_marker(call);
    const std::optional<MarkerTable::Due> due = markers_.after(call, ring_ != nullptr);
    if (due && ring_ != nullptr && has(WAITLAB_HAS_MARKERS)) {
      add_marker(*due, Loss::kNone, call);
      settle(call);
    }
    if (signal.kind >= WAITLAB_COMMITTED && signal.kind <= WAITLAB_ABORTED && !call.in_worker &&
        level_ != WAITLAB_OFF) {
      truth_.transactions.push_back(
          {.detail = signal.kind, .born = call.when.began, .settled = call.when.returned});
    }
  }

  void allow_exact_marker(const Call& call) {
    if (ring_ == nullptr || !has(WAITLAB_HAS_SCOPES) || !call.read_clock) return;
    add_marker({RecordKind::kOtherMarker}, Loss::kExactMarker, call);
  }

  void add_marker(MarkerTable::Due due, Loss loss, const Call& call) {
    ring_->entries.push_back({.kind = due.kind,
                              .loss = call.when.returned == kNeverTick ? Loss::kDeath : loss,
                              .detail = static_cast<uint32_t>(due.depth),
                              .value = due.query_id,
                              .timestamp_ns = call.first_clock_ns,
                              .other_timestamp_ns = call.last_clock_ns,
                              .born = call.when.began,
                              .settled = call.when.returned});
  }

  void settle(const Call& call) {
    if (call.when.returned == kNeverTick) return;
    for (const Unsettled entry : unsettled_)
      (*entry.list)[entry.index].settled = call.when.returned;
    unsettled_.clear();
  }

  const Run& run_;
  Findings& findings_;
  SlotTruth truth_;
  size_t wait_count_ = 0;
  waitlab_owner owner_{};
  waitlab_level level_ = WAITLAB_OFF;
  TrueRing* ring_ = nullptr;
  Tenancy* tenancy_ = nullptr;
  MarkerTable markers_;
  std::optional<OpenWait> open_;
  std::vector<Unsettled> unsettled_;
};

}  // namespace

SlotTruth derive_truth(const Run& run, uint32_t slot, Findings& findings) {
  return Oracle(run, findings).derive(slot);
}

bool overlaps_a_call(const Run& run, const Visit& visit, Tick last_write) {
  const std::vector<Call>& calls = run.history.calls[visit.slot];
  return std::any_of(calls.begin(), calls.end(), [&](const Call& call) {
    const bool is_made_good = call.when.returned == kNeverTick && call.when.began < last_write;
    return !is_made_good && call.when.overlaps(visit.when);
  });
}

}  // namespace waitlab::sim
