#include "hooks/postgres/server_process.h"

#include <new>
#include <utility>

#include "hooks/postgres/query_ids.h"
#include "hooks/postgres/server_hooks.h"

namespace waitlab::postgres {
namespace {

alignas(record::Recorder) char recorder_storage[sizeof(record::Recorder)];

waitlab_transaction transaction_state() {
  if (!IsTransactionOrTransactionBlock()) return WAITLAB_NO_TRANSACTION;
  return IsAbortedTransactionBlockState() ? WAITLAB_FAILED_TRANSACTION : WAITLAB_LIVE_TRANSACTION;
}

}  // namespace

constinit ServerProcess this_process;

// ---- Life and level ----

void ServerProcess::start() {
  if (started_) return;
  started_ = true;
  // Being the first of its kind, this callback is the last to run: after the exit-time abort, and
  // before the PGPROC is given back.
  before_shmem_exit([](int, Datum) { this_process.exit(); }, 0);
  const waitlab_process process = {.slot = slot_of(MyProc),
                                   .owner = {MyProcPid, MyStartTimestamp},
                                   .backend_type = kHasIoHistograms ? MyBackendType : B_INVALID,
                                   .wait_word = &unused_word_,
                                   .state = &state_};
  post_ = &shared.posts[process.slot];
  recorder_ = new (recorder_storage) record::Recorder(collector(), process);
  look_for_recording();
  apply_level(/*keeps_trace=*/true);
}

void ServerProcess::set_setting(waitlab_level level) {
  setting_ = level;
  if (recorder_ != nullptr) apply_level(/*keeps_trace=*/true);
}

[[gnu::noinline, gnu::cold]] void ServerProcess::follow_recording() {
  const Recording::Following before = std::exchange(following_, shared.recording->follow());
  if (following_.generation == before.generation) return;
  // The reader has had what only the recording asked for.
  apply_level(/*keeps_trace=*/false);
  if (following_.is_recorded) notes_.begin(following_.with_sql);
}

[[gnu::noinline, gnu::cold]] void ServerProcess::apply_level(bool keeps_trace) {
  const waitlab_level level = following_.is_recorded ? WAITLAB_TRACE : setting_;
  if (level == level_) return;
  // Nothing is timed while the recorder changes, not even a wait for its own lock.
  level_ = WAITLAB_OFF;
  refresh_state();
  wake_server_hooks();
  if (level == WAITLAB_TRACE) {
    shared.recording->sweep(slot_of(MyProc));
  } else if (keeps_trace) {
    recorder_->leave_ring();
  }
  want_query_ids(level == WAITLAB_TRACE);
  recorder_->set_level(level);
  recorder_->safe_point();
  post_->show_level(level);
  level_ = level;
}

void ServerProcess::exit() {
  refresh_state();
  level_ = WAITLAB_OFF;
  following_.is_recorded = false;
  has_pending_io_ = false;
  post_->hide_wait();
  post_->show_level(WAITLAB_OFF);
  std::exchange(recorder_, nullptr)->exit();
}

[[gnu::noinline]] bool ServerProcess::do_chores() {
  // An LWLock holds off interrupts.
  if (in_call_ || CritSectionCount != 0 || InterruptHoldoffCount != 0) return true;
  // A wait for one of the locks below would end the server's own.
  const uint32_t event = *my_wait_event_info;
  const int saved_errno = errno;
  look_for_recording();
  if (following_.is_recorded && notes_.owes_lock_note()) notes_.on_lock_wait();
  if (has_pending_io_) has_pending_io_ = recorder_->flush_io(/*force=*/false) != WAITLAB_IO_FLUSHED;
  errno = saved_errno;
  *my_wait_event_info = event;
  return !has_pending_io_;
}

// ---- Signals ----

void ServerProcess::on_reply(const waitlab_signal& reply) {
  observe(reply);
  if (following_.is_recorded) notes_.on_reply(reply.reply, reply.query_id);
}

void ServerProcess::on_transaction_end(waitlab_signal_kind kind, bool is_inside_statement) {
  if (kind == WAITLAB_ABORTED && recorder_ != nullptr) {
    // A signal handler may have jumped out of a call.
    in_call_ = false;
    post_->hide_wait();
    recorder_->wait_point().recover();
  }
  observe({.kind = kind});
  if (!following_.is_recorded || !state_.serving) return;
  if (state_.exiting ? kind == WAITLAB_ABORTED : !is_inside_statement && !state_.reading) {
    post_->count_request();
  }
}

// ---- Waits ----

[[gnu::noinline, gnu::hot]] void ServerProcess::before_call(uint32_t event) {
  in_call_ = true;
  platform::signal_fence();  // A handler sees the flag before the recorder changes.
  if (is_of_class(event, PG_WAIT_LOCK)) [[unlikely]] {
    // The server wakes up to look for a deadlock, and then waits on for the same lock.
    const uint64_t start = pg_atomic_read_u64(&MyProc->waitStart);
    if (std::exchange(lock_wait_start_, start) == start && start != 0) wait_continues_ = true;
  }
  if (is_tracing()) refresh_state();
  if (!wait_continues_ || !recorder_->resume_wait(event)) recorder_->wait_point().start(event);

  const Record* wait = is_tracing() ? recorder_->wait_in_flight() : nullptr;
  if (wait != nullptr && wait->scope != Scope::kIdle && wait->scope != Scope::kBackground) {
    post_->show_wait(MyProcPid, *wait);
  }
}

[[gnu::noinline, gnu::hot]] void ServerProcess::after_call(bool wait_continues) {
  post_->hide_wait();
  recorder_->wait_point().end();
  wait_continues_ = wait_continues;
  platform::signal_fence();  // A handler sees the flag until the recorder has settled.
  in_call_ = false;
}

// ---- The server's state ----

// It takes no lock and allocates nothing, so it is safe wherever a wait is.
[[gnu::noinline, gnu::hot]] void ServerProcess::refresh_state() {
  state_.reading = pq_is_reading_msg();
  state_.transaction = transaction_state();
  const PortalData* portal = ActivePortal;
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

  if (IsParallelWorker() && !worker_began_) [[unlikely]] {
    notice_worker();
  }
  if (proc_exit_inprogress && !state_.exiting) [[unlikely]] {
    notice_exit();
  }
}

[[gnu::noinline, gnu::cold]] void ServerProcess::notice_worker() {
  if (MyProc->lockGroupLeader == nullptr) return;
  state_.leader_pid = MyProc->lockGroupLeader->pid;
  state_.leader_slot = slot_of(MyProc->lockGroupLeader);
  // A worker enters parallel mode as the last step before its job.
  if (InitializingParallelWorker || !IsInParallelMode()) return;
  worker_began_ = true;
  recorder_->observe({.kind = WAITLAB_WORKER_BEGAN});
}

[[gnu::noinline, gnu::cold]] void ServerProcess::notice_exit() {
  // A client that hangs up leaves the server in the middle of a read.
  state_.reading = false;
  recorder_->end_session();
  state_.exiting = true;
}

}  // namespace waitlab::postgres
