#include "hooks/record/recorder.h"

#include <utility>

namespace waitlab::record {

static_assert(static_cast<int>(RecordKind::kIdleInTransaction) == WAITLAB_IDLE_IN_TRANSACTION);

Recorder::Recorder(Collector& collector, const waitlab_process& process)
    : wait_point_(process.wait_word),
      slot_(collector.slot(process.slot)),
      collector_(collector),
      owner_(process.owner),
      state_(*process.state),
      scopes_(state_),
      pending_io_(collector.io_histograms(), process.backend_type) {}

// ---- The hook path ----

[[gnu::hot]] void Recorder::begin_hook(void* recorder, uint32_t event) {
  auto& self = *static_cast<Recorder*>(recorder);
  const waitlab_hooks& previous = self.previous_hooks_;
  if (previous.begin != nullptr) [[unlikely]] {
    previous.begin(previous.context, event);
  }
  if (self.level_ != WAITLAB_OFF) self.begin_wait(event);
}

[[gnu::hot]] void Recorder::end_hook(void* recorder, uint32_t event) {
  auto& self = *static_cast<Recorder*>(recorder);
  // The argument is not to be trusted: a wait inside a hook resets the published event to 0.
  if (self.in_flight_) [[likely]] {
    self.end_wait();
  }
  const waitlab_hooks& previous = self.previous_hooks_;
  if (previous.end != nullptr) [[unlikely]] {
    previous.end(previous.context, event);
  }
}

[[gnu::always_inline]] inline void Recorder::count_parked() {
  if (!parked_) [[unlikely]] {
    return;
  }
  parked_ = false;
  Slot& slot = slot_;
  const uint32_t event = wait_.detail;
  const auto duration_ns = static_cast<uint64_t>(wait_.value);
  slot.ledger.add(event, duration_ns);
  slot.statistics.add(event, duration_ns);
  if (ring_ != nullptr) [[likely]] {
    ring_->append(wait_);
  }
}

[[gnu::noinline, gnu::hot]] void Recorder::flush_parked() { count_parked(); }

[[gnu::always_inline]] inline void Recorder::begin_wait(uint32_t event) {
  count_parked();
  wait_.timestamp_ns = platform::now_ns();
  wait_.detail = event;
  wait_edge_ = wait_point_.edge_count();
  in_flight_ = true;
  if (ring_ == nullptr) [[unlikely]] {
    return;
  }
  if (scopes_.notice_cursor(marker_position())) [[unlikely]] {
    mark_cursor(wait_.timestamp_ns);
  }
  const Context context = scopes_.for_wait(event);
  wait_.scope = context.scope;
  wait_.link = context.link;
  if (event == WAITLAB_CLIENT_READ) mark_if_idle();
}

[[gnu::noinline, gnu::hot]] void Recorder::mark_if_idle() {
  const auto idle = reference_markers_.on_client_read(state_);
  if (idle) write(*idle, {wait_.scope, wait_.link}, wait_.timestamp_ns);
}

inline void Recorder::end_wait() {
  in_flight_ = false;
  if (wait_point_.edge_count() != wait_edge_ + 1) [[unlikely]] {
    return;
  }
  const int64_t now_ns = platform::now_ns();
  wait_.value = std::max<int64_t>(now_ns - wait_.timestamp_ns, 0);
  wait_.timestamp_ns = now_ns;
  parked_ = true;
}

bool Recorder::resume_wait(uint32_t event) {
  if (!parked_ || wait_.detail != event) return false;
  return wait_point_.resume(event, [&] {
    parked_ = false;
    wait_.timestamp_ns -= wait_.value;
    wait_edge_ = wait_point_.edge_count();
    in_flight_ = true;
  });
}

// ---- Levels and the process's life ----

void Recorder::set_level(waitlab_level level) {
  wait_point_.guarded([&] {
    flush_parked();
    in_flight_ = false;
    if (level != WAITLAB_TRACE && ring_ != nullptr) {
      ring_ = nullptr;
      slot_.ring.detach();
    }
    if (level_ == WAITLAB_OFF && level != WAITLAB_OFF) {
      slot_.ledger.take_over();
      slot_.statistics.claim(owner_);
    } else if (level_ != WAITLAB_OFF && level == WAITLAB_OFF) {
      slot_.statistics.release();
    }
    // The hooks stay for good, because others may have chained to them since.
    if (level != WAITLAB_OFF && !hooks_installed_) {
      previous_hooks_ = wait_point_.exchange_hooks({begin_hook, end_hook, this});
      hooks_installed_ = true;
    }
    level_ = level;
  });
}

void Recorder::safe_point() {
  if (level_ == WAITLAB_TRACE && ring_ == nullptr) wait_point_.guarded([&] { attach_ring(); });
}

[[gnu::noinline, gnu::cold]] void Recorder::attach_ring() {
  flush_parked();
  ring_ = slot_.ring.attach(owner_.pid, collector_.config());
  if (ring_ == nullptr) return;  // The next safe point tries again.
  // A wait that is in flight began without a scope.
  wait_.scope = Scope::kUnknown;
  wait_.link = kNoLink;
  reference_markers_.start_new_ring();
  scopes_.start_new_ring(reference_markers_.frame_count());
  if (reference_markers_.frame_count() == 0) return;
  // The running statement may yet launch workers, and what it announced is a link into another
  // ring. Relaxed, as in announce_execution().
  slot_.running_execution.store(kNoLink, std::memory_order_relaxed);
}

void Recorder::flush() {
  wait_point_.guarded([&] { flush_parked(); });
}

void Recorder::leave_ring() {
  if (level_ != WAITLAB_TRACE) return;
  wait_point_.guarded([&] {
    flush_parked();
    if (std::exchange(ring_, nullptr) != nullptr) slot_.ring.orphan();
    set_level(WAITLAB_STATS);
  });
}

waitlab_io_flush Recorder::flush_io(bool force) {
  waitlab_io_flush outcome = WAITLAB_IO_FLUSHED;
  wait_point_.guarded([&] { outcome = pending_io_.flush(force); });
  return outcome;
}

void Recorder::reset_own_statistics() {
  wait_point_.guarded([&] {
    flush_parked();
    if (level_ != WAITLAB_OFF) slot_.statistics.reset();
  });
}

void Recorder::end_session() {
  if (ring_ == nullptr) return;
  wait_point_.guarded([&] { write(scopes_.on_session_end(marker_position())); });
}

void Recorder::exit() {
  wait_point_.guarded([&] {
    flush_parked();
    pending_io_.flush(/*force=*/true);
    if (ring_ != nullptr) slot_.ring.orphan();
    ring_ = nullptr;
    set_level(WAITLAB_OFF);
  });
}

// ---- Markers ----

void Recorder::observe(const waitlab_signal& signal) {
  const bool starts_executor =
      signal.kind == WAITLAB_ENTER && signal.frame == WAITLAB_EXECUTOR_START;
  if (signal.kind == WAITLAB_ANALYZED || starts_executor) safe_point();
  wait_point_.guarded([&] {
    const auto marker = reference_markers_.on_signal(signal, state_, ring_ != nullptr);
    if (signal.kind == WAITLAB_WORKER_BEGAN) scopes_.on_worker_began();
    if (ring_ != nullptr) trace_signal(signal, marker);
    if (level_ != WAITLAB_OFF) count_transaction(signal.kind);
  });
}

void Recorder::count_transaction(waitlab_signal_kind kind) {
  // A parallel worker's transaction is its leader's.
  if (state_.leader_pid != 0) return;
  if (kind == WAITLAB_COMMITTED) slot_.ledger.count(TransactionEnd::kCommit);
  if (kind == WAITLAB_ABORTED) slot_.ledger.count(TransactionEnd::kAbort);
  if (kind == WAITLAB_PREPARED) slot_.ledger.count(TransactionEnd::kPrepare);
}

void Recorder::trace_signal(const waitlab_signal& signal, const std::optional<Marker>& marker) {
  switch (signal.kind) {
    case WAITLAB_ANALYZED:
      write(marker);
      scopes_.on_analyzed(signal.query_id);
      break;
    case WAITLAB_ENTER: trace_entry(signal, marker); break;
    case WAITLAB_LEAVE:
    case WAITLAB_UNWIND:
      write(marker);
      scopes_.on_leave(signal);
      break;
    case WAITLAB_COMMITTED:
    case WAITLAB_PREPARED:
    case WAITLAB_ABORTED:
      write(marker);
      scopes_.on_transaction_end();
      break;
    case WAITLAB_REPLY:
      if (scopes_.notice_cursor(marker_position())) mark_cursor(platform::now_ns());
      write(scopes_.on_reply(signal, marker_position()));
      break;
    case WAITLAB_STATEMENT_DROPPED: scopes_.on_statement_dropped(signal.address); break;
    case WAITLAB_WORKERS_AHEAD: announce_execution(); break;
    case WAITLAB_WORKER_BEGAN: start_worker(); break;
  }
}

void Recorder::trace_entry(const waitlab_signal& signal, const std::optional<Marker>& marker) {
  if (state_.leader_pid != 0 && signal.frame == WAITLAB_EXECUTOR_START &&
      reference_markers_.frame_count() == 1) {
    start_worker();
  }
  if (scopes_.notice_cursor(marker_position())) mark_cursor(platform::now_ns());
  scopes_.on_enter(signal, marker_position());
  write(marker);
  if (signal.frame == WAITLAB_EXECUTOR_RUN) announce_execution();
}

// Relaxed, this store and start_worker()'s load: launching a worker orders it after its leader, and
// the leader is still in the same execution when the worker looks.
void Recorder::announce_execution() {
  const Context context = scopes_.for_marker();
  const bool executing = context.scope == Scope::kExecute || context.scope == Scope::kCommit;
  slot_.running_execution.store(executing ? context.link : kNoLink, std::memory_order_relaxed);
}

[[gnu::noinline]] void Recorder::start_worker() {
  if (scopes_.worker_has_started()) return;
  const Slot& leader = collector_.slot(state_.leader_slot);
  const int64_t execution = leader.running_execution.load(std::memory_order_relaxed);
  scopes_.on_worker_start(marker_position());
  write({RecordKind::kWorkerStart, static_cast<uint32_t>(state_.leader_pid), execution},
        scopes_.for_marker(), platform::now_ns());
}

[[gnu::noinline, gnu::cold]] void Recorder::mark_cursor(int64_t now_ns) {
  write({RecordKind::kCursorStart}, scopes_.for_marker(), now_ns);
}

void Recorder::append_marker(const Record& marker) {
  if (ring_ == nullptr) return;
  wait_point_.guarded([&] {
    write({marker.kind, marker.detail, marker.value}, {marker.scope, marker.link},
          marker.timestamp_ns);
  });
}

void Recorder::write(const std::optional<Marker>& marker) {
  if (marker) write(*marker, scopes_.for_marker(), platform::now_ns());
}

void Recorder::write(const std::optional<Boundary>& boundary) {
  if (!boundary) return;
  // A wait that an error left open lands after this marker, which therefore cannot settle it.
  if (in_flight_ && is_provisional(wait_.scope)) wait_.scope = Scope::kUnknown;
  write({boundary->kind, 0, boundary->query_id}, boundary->context, platform::now_ns());
}

[[gnu::noinline, gnu::hot]] void Recorder::write(const Marker& marker, Context context,
                                                 int64_t now_ns) {
  if (parked_) flush_parked();
  ring_->append({.kind = marker.kind,
                 .scope = context.scope,
                 .detail = marker.depth,
                 .timestamp_ns = now_ns,
                 .value = marker.query_id,
                 .link = context.link});
}

}  // namespace waitlab::record
