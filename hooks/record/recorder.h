// One process's recording: turns its waits and the server's signals into statistics and records.
//
// Only its own process calls it. Every entry point runs under the wait point's guard, so a wait in
// a signal handler, or on one of the recorder's own locks, cannot re-enter it. The two wait hooks
// never allocate, lock, wait or raise.
//
// The end hook only parks the wait. It runs with the awaited lock held, where any time spent is
// time that others queue for; the counting is done at the next wait, marker or flush().
#pragma once

#include "hooks/record/collector.h"
#include "hooks/record/reference_markers.h"
#include "hooks/record/scope_tracker.h"
#include "hooks/record/wait_point.h"

namespace waitlab::record {

class Recorder {
 public:
  // Touches no shared memory. REQUIRES: no other live process has this slot.
  Recorder(Collector& collector, const waitlab_process& process);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  WaitPoint& wait_point() { return wait_point_; }

  [[nodiscard]] waitlab_level level() const { return level_; }
  [[nodiscard]] bool hooks_installed() const { return hooks_installed_; }

  // Drops the wait in flight. Raising the level neither locks nor allocates, so it is safe
  // anywhere; tracing then begins at the next safe_point().
  void set_level(waitlab_level level);
  // Attaches the ring if one is wanted. Call it only where locking and allocating are allowed.
  void safe_point();

  // Parse analysis and ExecutorStart are safe points too.
  void observe(const waitlab_signal& signal);
  // Writes a marker as it stands, for replaying a recorded stream.
  void append_marker(const Record& marker);

  // As PendingIo's.
  bool count_io(waitlab_io_kind kind, uint64_t operation_count, uint64_t duration_ns) {
    return pending_io_.count(kind, operation_count, duration_ns);
  }
  waitlab_io_flush flush_io(bool force);

  // Puts the wait that has just ended in flight again, in place of a new start. Returns false if
  // it was of another event or has been counted already.
  bool resume_wait(uint32_t event);

  // The wait that has begun and not ended, if any. Its timestamp is its start.
  [[nodiscard]] const Record* wait_in_flight() const { return in_flight_ ? &wait_ : nullptr; }

  void flush();
  // Stops tracing and leaves the ring behind for readers, where set_level() would free it.
  void leave_ring();
  void reset_own_statistics();
  // The client has gone: whatever has not been executed by now never will be.
  void end_session();
  // Discards the statistics and leaves the ring behind for readers.
  void exit();

 private:
  static void begin_hook(void* recorder, uint32_t event);
  static void end_hook(void* recorder, uint32_t event);

  void begin_wait(uint32_t event);
  void end_wait();
  void mark_if_idle();
  // One is the other, inlined into the begin hook.
  void count_parked();
  void flush_parked();
  void attach_ring();
  void count_transaction(waitlab_signal_kind kind);
  void trace_signal(const waitlab_signal& signal, const std::optional<Marker>& marker);
  void trace_entry(const waitlab_signal& signal, const std::optional<Marker>& marker);
  void start_worker();
  void announce_execution();
  void mark_cursor(int64_t now_ns);
  void write(const Marker& marker, Context context, int64_t now_ns);
  void write(const std::optional<Marker>& marker);
  void write(const std::optional<Boundary>& boundary);
  // Where the next marker will go, once the parked wait is out of its way.
  [[nodiscard]] int64_t marker_position() const {
    return ring_->next_position() + (parked_ ? 1 : 0);
  }

  WaitPoint wait_point_;
  waitlab_hooks previous_hooks_{};
  waitlab_level level_ = WAITLAB_OFF;
  bool hooks_installed_ = false;
  bool in_flight_ = false;
  bool parked_ = false;
  Ring* ring_ = nullptr;
  Slot& slot_;

  // The wait that is in flight or parked. While it is in flight, its timestamp is its start.
  Record wait_;
  uint64_t wait_edge_ = 0;

  Collector& collector_;
  const waitlab_owner owner_;
  const waitlab_server_state& state_;
  ReferenceMarkers reference_markers_;
  ScopeTracker scopes_;
  PendingIo pending_io_;
};

}  // namespace waitlab::record
