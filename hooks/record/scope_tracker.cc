#include "hooks/record/scope_tracker.h"

namespace waitlab::record {
namespace {

constexpr uint32_t kClientWrite = WAITLAB_CLIENT_READ + 1;
constexpr Context kNoExecution = {Scope::kCommit, kNoLink};

}  // namespace

void ScopeTracker::start_new_ring(uint32_t frame_count) {
  const bool in_transaction = state_.serving && state_.transaction != WAITLAB_NO_TRANSACTION;
  const bool in_worker = state_.leader_pid != 0 && frame_count != 0;
  portals_.clear();
  statements_.clear();
  begin_next_message();
  frame_count_ = frame_count;
  cleanup_frame_ = 0;
  between_messages_ = {in_worker || is_at_workers_job_ ? Scope::kUnknown : Scope::kBackground};
  outermost_frame_ = state_.serving ? Context{} : between_messages_;
  last_execution_ = in_transaction ? Context{} : kNoExecution;
  error_position_ = kNoLink;
  saw_its_start_ = !state_.serving;
  // A process that awaits a message will see all of it.
  if (state_.reading && frame_count == 0) saw_its_start_ = true;
  some_portals_unlisted_ = in_transaction;
}

// ---- What is the process doing? ----

Context ScopeTracker::for_wait_outside_frames(uint32_t event) {
  notice_bound_portal();
  const Context context = current();
  if (!state_.serving || state_.exiting) return context;
  if (event == WAITLAB_CLIENT_READ && state_.reading) {
    const bool open = state_.transaction != WAITLAB_NO_TRANSACTION;
    return {open ? Scope::kIdleInTransaction : Scope::kIdle};
  }
  // A flush between executions sends the replies of any number of them.
  if (event == kClientWrite && is_provisional(context.scope)) return {};
  return context;
}

Context ScopeTracker::current() const {
  if (frame_count_ != 0) return inside_frames();
  if (state_.exiting || state_.reading) return {Scope::kBackground};
  return state_.serving ? outside_frames() : between_messages_;
}

Context ScopeTracker::outside_frames() const {
  if (!saw_its_start_) return {};
  if (error_position_ != kNoLink) {
    const bool executed_nothing =
        last_execution_.scope == Scope::kCommit && last_execution_.link == kNoLink;
    return executed_nothing ? Context{Scope::kMessage, error_position_} : last_execution_;
  }
  if (running_) return is_portal_of(*running_) ? running_->context : last_execution_;
  // Sync sets neither the query string nor the timestamp. It, and an empty Query, only commit.
  const bool is_sync =
      state_.query_string == 0 && state_.statement_start == previous_statement_start_;
  if (is_sync || state_.query_is_empty) return last_execution_;
  return {analyzed_ ? Scope::kPlan : Scope::kParse};
}

bool ScopeTracker::is_portal_of(const Running& running) const {
  return state_.portal != 0 && state_.portal_created == running.portal_created &&
         state_.portal_visible == running.portal_visible;
}

// ---- Executions ----

bool ScopeTracker::shows_an_execute() const {
  if (running_ || state_.portal == 0 || !state_.portal_visible) return false;
  return state_.query_string != 0 && !state_.query_is_empty;
}

// If every Bind's portal is listed, then one that is not is a cursor.
bool ScopeTracker::start_cursor(int64_t position) {
  if (!shows_an_execute() || some_portals_unlisted_ || !saw_its_start_) return false;
  const auto is_active = [&](const BoundPortal& it) { return it.created == state_.portal_created; };
  if (state_.portal_created == state_.statement_start || portals_.find(is_active)) return false;
  start_running({Scope::kExecute, position});
  return true;
}

// No hook says that an Execute has begun, so every signal looks for its portal.
void ScopeTracker::notice_bound_portal() {
  if (!shows_an_execute()) return;
  const auto is_active = [&](const BoundPortal& it) { return it.created == state_.portal_created; };
  const auto was_replaced = [&](const BoundPortal& it) {
    return it.address == state_.portal && !is_active(it);
  };
  portals_.remove(was_replaced);
  BoundPortal* portal = portals_.find(is_active);
  if (portal == nullptr) {
    // A portal as new as the message is a Bind's own, which starts its executor but does not run.
    if (state_.portal_created != state_.statement_start) start_running({});
    return;
  }
  portal->address = state_.portal;
  portal->executed = true;
  statements_.remove(
      [&](const UnexecutedStatement& it) { return it.parse_position == portal->parse_position; });
  // Within the microsecond of its Bind, this may as well be a second Bind with the same timestamp.
  if (state_.portal_created == state_.statement_start) return start_running({});
  start_running({Scope::kExecute, portal->bind_position});
  running_->query_id = portal->query_id;
}

void ScopeTracker::start_running(Context context) {
  if (!saw_its_start_) context = {};
  running_ = Running{context, state_.portal_created, state_.portal_visible};
  last_execution_ = context.link == kNoLink ? Context{} : Context{Scope::kCommit, context.link};
}

void ScopeTracker::on_analyzed(int64_t query_id) {
  if (frame_count_ != 0) return;
  analyzed_ = true;
  analyzed_query_id_ = query_id;
}

void ScopeTracker::on_enter(const waitlab_signal& signal, int64_t position) {
  if (signal.frame == WAITLAB_EXECUTOR_START) {
    // Whatever had this address before was freed by an abort, without an ExecutorEnd.
    const auto had_it = [&](const BoundPortal& it) { return it.executor == signal.address; };
    if (BoundPortal* portal = portals_.find(had_it)) portal->executor = 0;
    if (running_ && running_->executor == signal.address) running_->executor = 0;
    newest_executor_ = signal.address;
  }
  if (frame_count_ == 0) enter_outermost(signal, position);
  ++frame_count_;
  if (signal.frame == WAITLAB_EXECUTOR_FINISH || signal.frame == WAITLAB_EXECUTOR_END) {
    notice_cleanup(signal.address);
  }
}

void ScopeTracker::enter_outermost(const waitlab_signal& signal, int64_t position) {
  const bool starts = signal.frame == WAITLAB_EXECUTOR_START || signal.frame == WAITLAB_UTILITY;
  if (signal.frame == WAITLAB_PLANNER) analyzed_ = true;
  notice_bound_portal();
  if (starts && !running_ && state_.portal != 0) {
    if (state_.portal_visible) {
      bind_executor_ = signal.address;
    } else {
      start_running({Scope::kExecute, position});
    }
  }
  outermost_frame_ = current();
  if (!running_) return;

  if (is_portal_of(*running_)) {
    running_->query_id = signal.query_id;
    if (signal.frame == WAITLAB_EXECUTOR_START) running_->executor = signal.address;
  } else if (signal.address != 0 && signal.address == running_->executor) {
    // A simple Query shuts its executor down with no portal active.
    outermost_frame_ = running_->context;
  }
}

void ScopeTracker::notice_cleanup(uintptr_t executor) {
  if (cleanup_frame_ != 0) return;
  const BoundPortal* portal =
      portals_.find([&](const BoundPortal& it) { return it.executor == executor; });
  if (portal != nullptr) {
    cleanup_ = {portal->executed ? Scope::kExecute : Scope::kMessage, portal->bind_position};
    cleanup_frame_ = frame_count_;
  } else if (some_portals_unlisted_ && executor != newest_executor_) {
    cleanup_ = {};
    cleanup_frame_ = frame_count_;
  }
}

void ScopeTracker::on_leave(const waitlab_signal& signal) {
  if (cleanup_frame_ == frame_count_) cleanup_frame_ = 0;
  --frame_count_;
  if (signal.frame != WAITLAB_EXECUTOR_END) return;
  portals_.remove([&](const BoundPortal& it) { return it.executor == signal.address; });
}

void ScopeTracker::on_transaction_end() {
  if (frame_count_ == 0) between_messages_ = {Scope::kBackground};
}

void ScopeTracker::on_statement_dropped(uintptr_t address) {
  statements_.remove([&](const UnexecutedStatement& it) { return it.address == address; });
}

// ---- Boundaries ----

std::optional<Boundary> ScopeTracker::on_reply(const waitlab_signal& signal, int64_t position) {
  // Every return is of this one object, so that it is built in place: copying it stalls the CPU.
  std::optional<Boundary> boundary;
  // Only a FATAL error is reported from inside a frame, since it unwinds nothing.
  if (frame_count_ != 0 && signal.reply != 'E') return boundary;
  switch (signal.reply) {
    case '1': boundary = complete_parse(signal.address, position); break;
    case '2': boundary = complete_bind(position); break;
    case 'C':
    case 's': boundary = complete_command(position); break;
    case 'E': boundary = fail(signal.query_id, position); break;
    case 'I':
    case 'Z': boundary = end_message(owner_of_message(position)); break;
    case 'T':
      // A Query's RowDescription is part of its result; only a Describe's ends a message.
      if (state_.query_string != 0) return boundary;
      [[fallthrough]];
    case 'n':
    case 'V':
    case '3': boundary = end_message({Scope::kMessage, position}); break;
    default:
      notice_bound_portal();
      if (signal.query_id != 0 && running_) running_->query_id = signal.query_id;
      return boundary;
  }
  if (signal.reply == 'Z') error_position_ = kNoLink;
  begin_next_message();
  if (!state_.serving) boundary.reset();
  return boundary;
}

std::optional<Boundary> ScopeTracker::on_session_end(int64_t position) {
  if (!state_.serving) return std::nullopt;
  // Unless an error was being cleaned up, nothing shows what a message cut short here was doing.
  const bool cut_short = owes_boundary() && error_position_ == kNoLink;
  return Boundary{RecordKind::kSessionEnd, cut_short ? Context{} : owner_of_message(position)};
}

Context ScopeTracker::owner_of_message(int64_t position) const {
  const Context context = running_ ? running_->context : outside_frames();
  const bool is_named = context.link != kNoLink || context.scope == Scope::kUnknown;
  return is_named ? context : Context{Scope::kMessage, position};
}

Boundary ScopeTracker::complete_parse(uintptr_t address, int64_t position) {
  on_statement_dropped(address);
  const bool listed = address != 0 && statements_.add({address, position});
  return {
      RecordKind::kParseComplete, {listed ? Scope::kParse : Scope::kUnknown}, analyzed_query_id_};
}

Boundary ScopeTracker::complete_bind(int64_t position) {
  const UnexecutedStatement* statement = statements_.find(
      [&](const UnexecutedStatement& it) { return it.address == state_.query_string; });
  const int64_t parse_position = statement != nullptr ? statement->parse_position : kNoLink;
  // The portal of an empty statement never becomes active, so nothing would take it off the list.
  if (state_.query_is_empty) return {RecordKind::kBindComplete, {Scope::kPlan, parse_position}};
  const auto is_twin = [&](const BoundPortal& it) { return it.created == state_.statement_start; };
  const bool listed =
      portals_.find(is_twin) == nullptr && portals_.add({.created = state_.statement_start,
                                                         .bind_position = position,
                                                         .parse_position = parse_position,
                                                         .executor = bind_executor_});
  if (listed) return {RecordKind::kBindComplete, {Scope::kPlan, parse_position}};

  // This portal may run unnoticed, so no later one can be known to be its statement's first.
  portals_.remove(is_twin);
  on_statement_dropped(state_.query_string);
  some_portals_unlisted_ = true;
  return {RecordKind::kBindComplete, {}};
}

std::optional<Boundary> ScopeTracker::complete_command(int64_t position) {
  if (!running_) return end_message(owner_of_message(position));
  const auto is_running = [&](const BoundPortal& it) {
    return it.bind_position == running_->context.link;
  };
  if (BoundPortal* portal = portals_.find(is_running)) portal->query_id = running_->query_id;
  return Boundary{RecordKind::kCommandComplete, running_->context, running_->query_id};
}

Boundary ScopeTracker::fail(int64_t query_id, int64_t position) {
  const Boundary boundary = {RecordKind::kErrorResponse, owner_of_message(position),
                             running_ ? running_->query_id : query_id};
  error_position_ = position;
  return boundary;
}

// A message that left no provisional record needs no marker, which saves most of them.
std::optional<Boundary> ScopeTracker::end_message(Context context) const {
  if (!owes_boundary()) return std::nullopt;
  return Boundary{RecordKind::kMessageEnd, context};
}

void ScopeTracker::begin_next_message() {
  saw_its_start_ = true;
  analyzed_ = false;
  claimed_scopes_ = 0;
  previous_statement_start_ = state_.statement_start;
  analyzed_query_id_ = 0;
  newest_executor_ = 0;
  bind_executor_ = 0;
  running_.reset();
  if (state_.transaction == WAITLAB_NO_TRANSACTION) {
    portals_.clear();
    some_portals_unlisted_ = false;
    last_execution_ = kNoExecution;
  }
}

}  // namespace waitlab::record
