// Works out each record's scope and link from what a stock server shows, and says when one of the
// exact rule's boundary markers is due. docs/attribution.md explains the result.
//
// Private to one process, and used only while that process has a ring. An execution is named by a
// position in the ring: its portal's BindComplete, or a simple Query's ExecStart or UtilityStart,
// or a CursorStart.
#pragma once

#include <waitlab/types.h>

#include <optional>

#include "hooks/record/protocol_objects.h"

namespace waitlab::record {

struct Context {
  Scope scope = Scope::kUnknown;
  int64_t link = kNoLink;
};

struct Boundary {
  RecordKind kind;
  Context context;
  int64_t query_id = 0;
};

constexpr uint32_t scope_bit(Scope scope) { return 1U << static_cast<uint32_t>(scope); }

// Such a record's owner is settled by the next boundary marker.
inline constexpr uint32_t kProvisionalScopes =
    scope_bit(Scope::kParse) | scope_bit(Scope::kPlan) | scope_bit(Scope::kCommit);
constexpr bool is_provisional(Scope scope) { return (scope_bit(scope) & kProvisionalScopes) != 0; }

class ScopeTracker {
 public:
  explicit ScopeTracker(const waitlab_server_state& state) : state_(state) {}

  void start_new_ring(uint32_t frame_count);

  // The context of a record that is about to be written.
  Context for_wait(uint32_t event) {
    if (frame_count_ != 0) [[likely]] {
      return claim(inside_frames());
    }
    return claim(for_wait_outside_frames(event));
  }
  Context for_marker() { return claim(current()); }

  // `position` is where the next record will go.
  void on_analyzed(int64_t query_id);
  void on_enter(const waitlab_signal& signal, int64_t position);
  void on_leave(const waitlab_signal& signal);
  void on_transaction_end();
  void on_statement_dropped(uintptr_t address);
  std::optional<Boundary> on_reply(const waitlab_signal& signal, int64_t position);
  std::optional<Boundary> on_session_end(int64_t position);
  // The one signal that it must be given even without a ring.
  void on_worker_began() { is_at_workers_job_ = true; }
  void on_worker_start(int64_t position) { between_messages_ = {Scope::kWorker, position}; }
  [[nodiscard]] bool worker_has_started() const {
    return between_messages_.scope == Scope::kWorker;
  }
  // Whether an Execute of an SQL cursor has just begun. No marker of its own would name it.
  bool notice_cursor(int64_t position) {
    return frame_count_ == 0 && state_.portal_visible && !running_ && start_cursor(position);
  }

 private:
  // The execution that the current message is running, if it has got that far.
  struct Running {
    Context context;
    int64_t portal_created = 0;
    bool portal_visible = false;
    uintptr_t executor = 0;
    int64_t query_id = 0;
  };

  Context claim(Context context) {
    claimed_scopes_ |= scope_bit(context.scope);
    return context;
  }
  [[nodiscard]] bool owes_boundary() const { return (claimed_scopes_ & kProvisionalScopes) != 0; }
  [[nodiscard]] Context inside_frames() const {
    if (state_.exiting || cleanup_frame_ != 0) [[unlikely]] {
      return state_.exiting ? Context{Scope::kBackground} : cleanup_;
    }
    return outermost_frame_;
  }
  Context for_wait_outside_frames(uint32_t event);
  [[nodiscard]] Context current() const;
  [[nodiscard]] Context outside_frames() const;
  [[nodiscard]] bool is_portal_of(const Running& running) const;
  [[nodiscard]] Context owner_of_message(int64_t position) const;

  [[nodiscard]] bool shows_an_execute() const;
  bool start_cursor(int64_t position);
  void notice_bound_portal();
  void start_running(Context context);
  void enter_outermost(const waitlab_signal& signal, int64_t position);
  void notice_cleanup(uintptr_t executor);
  Boundary complete_parse(uintptr_t address, int64_t position);
  Boundary complete_bind(int64_t position);
  std::optional<Boundary> complete_command(int64_t position);
  Boundary fail(int64_t query_id, int64_t position);
  std::optional<Boundary> end_message(Context context) const;
  void begin_next_message();

  const waitlab_server_state& state_;
  uint32_t frame_count_ = 0;
  uint32_t cleanup_frame_ = 0;  // The frame that is shutting down an earlier portal's executor.
  Context outermost_frame_;
  Context cleanup_;
  Context between_messages_;  // For a process that serves no client.
  Context last_execution_;    // Scope::kCommit, unless it is unknown.

  // About the current message.
  bool saw_its_start_ = false;
  bool analyzed_ = false;
  uint32_t claimed_scopes_ = 0;
  int64_t previous_statement_start_ = 0;
  int64_t analyzed_query_id_ = 0;
  uintptr_t newest_executor_ = 0;
  uintptr_t bind_executor_ = 0;
  std::optional<Running> running_;
  int64_t error_position_ = kNoLink;  // From an ErrorResponse to the next ReadyForQuery.

  bool is_at_workers_job_ = false;
  bool some_portals_unlisted_ = false;
  PortalList portals_;
  StatementList statements_;
};

}  // namespace waitlab::record
