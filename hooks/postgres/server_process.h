// This process's recorder, and the server's state as the recorder sees it.
//
// There is a recorder from the moment that the process has a PGPROC until just before it gives
// that back, so never in the postmaster. Every function here may be called without one.
#pragma once

#include "hooks/postgres/postgres_api.h"
#include "hooks/record/call_timer.h"

namespace waitlab::postgres {

class ServerProcess {
 public:
  // Does nothing after the first time.
  void start();
  // Without a recorder, it only remembers the level.
  void set_level(waitlab_level level);

  [[nodiscard]] record::Recorder* recorder() const { return recorder_; }
  [[nodiscard]] bool is_tracing() const { return level_ == WAITLAB_TRACE; }

  void observe(const waitlab_signal& signal) {
    if (recorder_ == nullptr) return;
    // The recorder judges a frame's end by its start, so a return needs no fresh state.
    if (level_ != WAITLAB_OFF && signal.kind != WAITLAB_LEAVE) refresh_state();
    recorder_->observe(signal);
  }
  void ready_for_query() { state_.serving = MyBackendType == B_BACKEND; }
  void recover_from_error();

  // While capture is off the server does not use the timer's word, which stays 0.
  [[nodiscard]] bool should_time_call() const { return timer_.should_time(); }
  void before_call();
  void after_call();

 private:
  void refresh_state();
  void exit();

  record::Recorder* recorder_ = nullptr;
  waitlab_level level_ = WAITLAB_OFF;  // The recorder's.
  waitlab_level wanted_level_ = WAITLAB_OFF;
  bool started_ = false;
  record::CallTimer timer_;
  waitlab_server_state state_{};
};

extern ServerProcess this_process;

}  // namespace waitlab::postgres
