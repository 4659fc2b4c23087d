// This process's recorder, its level, and the server's state as the recorder sees it.
//
// There is a recorder from the moment that the process has a PGPROC until just before it gives
// that back, so never in the postmaster. Every function here may be called without one.
//
// The server's wait word is only ever read, so samplers see what they would without us. Each
// blocking call under a wait event is therefore a wait, unless it is known to continue the last.
#pragma once

#include "hooks/postgres/note_taker.h"
#include "hooks/postgres/recording.h"
#include "hooks/record/recorder.h"

namespace waitlab::postgres {

constexpr bool is_of_class(uint32_t event, uint32_t event_class) {
  return (event & 0xFF000000) == event_class;
}

class ServerProcess {
 public:
  // Does nothing after the first time.
  void start();
  // pg_waitlab.capture. A recording raises the level to `trace` without changing that.
  void set_setting(waitlab_level level);

  [[nodiscard]] record::Recorder* recorder() const { return recorder_; }
  [[nodiscard]] bool is_off() const { return level_ == WAITLAB_OFF; }
  [[nodiscard]] bool is_tracing() const { return level_ == WAITLAB_TRACE; }
  [[nodiscard]] bool is_serving() const { return state_.serving; }
  // Null unless this process is being recorded.
  NoteTaker* notes() { return following_.is_recorded ? &notes_ : nullptr; }

  // ---- From the server's hooks ----

  void observe(const waitlab_signal& signal) {
    if (recorder_ == nullptr) return;
    // The recorder judges a frame's end by its start, so a return needs no fresh state.
    if (level_ != WAITLAB_OFF && signal.kind != WAITLAB_LEAVE) refresh_state();
    recorder_->observe(signal);
  }
  // For a process that never sleeps on its latch. REQUIRES: it may take a lock.
  void look_for_recording() {
    if (recording_has_changed()) [[unlikely]] {
      follow_recording();
    }
  }
  void set_serving(bool serving) { state_.serving = serving; }
  void on_reply(const waitlab_signal& reply);
  void on_transaction_end(waitlab_signal_kind kind, bool is_inside_statement);
  void count_io(waitlab_io_kind kind, uint64_t operation_count, uint64_t duration_ns) {
    if (recorder_ != nullptr && recorder_->count_io(kind, operation_count, duration_ns)) {
      has_pending_io_ = true;
    }
  }

  // ---- From the blocking calls. All preserve errno. ----

  // 0 outside a wait, and for the calls of a signal handler that interrupts a timed one.
  [[nodiscard]] uint32_t event_to_time() const {
    return level_ == WAITLAB_OFF || in_call_ ? 0 : *my_wait_event_info;
  }
  void before_call(uint32_t event);
  void after_call(bool wait_continues);
  // The server goes back to sleep unless its latch is set. The startup process has another latch.
  void after_latch_wake_up() { wait_continues_ = !MyLatch->is_set && MyBackendType != B_STARTUP; }
  void continue_wait() { wait_continues_ = true; }

  [[nodiscard]] bool has_chores() const {
    return recording_has_changed() || has_pending_io_ ||
           (following_.is_recorded && notes_.owes_lock_note());
  }
  // Does them unless the process holds an LWLock. Returns false if any must be tried again.
  bool do_chores();

 private:
  [[nodiscard]] bool recording_has_changed() const {
    if (recorder_ == nullptr) return false;
    return shared.recording->generation() != following_.generation ||
           (following_.is_recorded && shared.recording->lease_has_ended());
  }
  void follow_recording();
  void apply_level(bool keeps_trace);
  void refresh_state();
  void notice_worker();
  void notice_exit();
  void exit();

  record::Recorder* recorder_ = nullptr;
  Post* post_ = nullptr;
  waitlab_level level_ = WAITLAB_OFF;  // The recorder's.
  waitlab_level setting_ = WAITLAB_OFF;
  Recording::Following following_;
  bool started_ = false;
  bool in_call_ = false;
  bool wait_continues_ = false;
  bool has_pending_io_ = false;
  bool worker_began_ = false;
  uint64_t lock_wait_start_ = 0;
  uint32_t unused_word_ = 0;  // For the recorder to publish its waits in.
  waitlab_server_state state_{};
  NoteTaker notes_;
};

extern ServerProcess this_process;

}  // namespace waitlab::postgres
