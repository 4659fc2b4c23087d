#include "hooks/postgres/server_process.h"

#include <new>

#include "hooks/postgres/shared_memory.h"

namespace waitlab::postgres {
namespace {

alignas(record::Recorder) char recorder_storage[sizeof(record::Recorder)];

waitlab_transaction transaction_state() {
  if (!IsTransactionOrTransactionBlock()) return WAITLAB_NO_TRANSACTION;
  return IsAbortedTransactionBlockState() ? WAITLAB_FAILED_TRANSACTION : WAITLAB_LIVE_TRANSACTION;
}

}  // namespace

constinit ServerProcess this_process;

void ServerProcess::start() {
  if (started_) return;
  started_ = true;
  // Being the first of its kind, this callback is the last to run: after the exit-time abort, and
  // before the PGPROC is given back.
  before_shmem_exit([](int, Datum) { this_process.exit(); }, 0);
  const waitlab_process process = {.slot = slot_of(MyProc),
                                   .owner = {MyProcPid, MyStartTimestamp},
                                   .wait_word = &MyProc->wait_event_info,
                                   .state = &state_};
  recorder_ = new (recorder_storage) record::Recorder(collector(), process);
  set_level(wanted_level_);
}

void ServerProcess::set_level(waitlab_level level) {
  wanted_level_ = level;
  if (recorder_ == nullptr) return;
  // Nothing is timed while the recorder changes, not even a wait for its own lock.
  pgstat_set_wait_event_storage(&MyProc->wait_event_info);
  *timer_.server_word() = 0;
  level_ = level;
  refresh_state();
  recorder_->set_level(level);
  recorder_->safe_point();
  if (level != WAITLAB_OFF) pgstat_set_wait_event_storage(timer_.server_word());
}

void ServerProcess::exit() {
  refresh_state();
  pgstat_set_wait_event_storage(&MyProc->wait_event_info);
  *timer_.server_word() = 0;
  recorder_->exit();
  recorder_ = nullptr;
  level_ = WAITLAB_OFF;
}

void ServerProcess::recover_from_error() {
  timer_.recover();
  if (recorder_ != nullptr) recorder_->wait_point().recover();
}

[[gnu::noinline, gnu::hot]] void ServerProcess::before_call() {
  if (is_tracing()) refresh_state();
  timer_.before_call(*recorder_);
}

[[gnu::noinline, gnu::hot]] void ServerProcess::after_call() { timer_.after_call(*recorder_); }

// It only reads variables, so it is safe wherever a wait is.
[[gnu::noinline, gnu::hot]] void ServerProcess::refresh_state() {
  const PortalData* portal = ActivePortal;
  state_.reading = pq_is_reading_msg();
  state_.transaction = transaction_state();
  state_.query_string = reinterpret_cast<uintptr_t>(debug_query_string);
  state_.statement_start = GetCurrentStatementStartTimestamp();
  if (proc_exit_inprogress) [[unlikely]] {
    // A FATAL error leaves these two pointing at memory that the abort frees.
    portal = nullptr;
    state_.query_is_empty = false;
  } else {
    state_.query_is_empty = debug_query_string != nullptr && debug_query_string[0] == '\0';
  }
  state_.portal = reinterpret_cast<uintptr_t>(portal);
  state_.portal_created = portal != nullptr ? portal->creation_time : 0;
  state_.portal_visible = portal != nullptr && portal->visible;

  if (IsParallelWorker() && state_.leader_pid == 0 && MyProc->lockGroupLeader != nullptr) {
    state_.leader_pid = MyProc->lockGroupLeader->pid;
    state_.leader_slot = slot_of(MyProc->lockGroupLeader);
  }
  if (proc_exit_inprogress && !state_.exiting) [[unlikely]] {
    // A client that hangs up leaves the server in the middle of a read.
    state_.reading = false;
    recorder_->end_session();
    state_.exiting = true;
  }
}

}  // namespace waitlab::postgres
