// The simple and extended protocols, after PostgreSQL's tcop/postgres.c.
#include <algorithm>
#include <functional>

#include "sim/server/backend.h"

namespace waitlab::sim {
namespace {

// Enough that no two messages share a statement timestamp, which counts microseconds.
constexpr int64_t kMessageCostNs = 2'000;

}  // namespace

void Backend::handle(const Step& message) {
  process_.spend(kMessageCostNs);
  if (skipping_until_sync_ && message.verb != Verb::kSync) return;
  skipping_until_sync_ = false;
  request_ = add_request(message, nullptr);
  unanswered_ = kBackground;
  process_.label = {request_};

  std::optional<SqlError> error;
  try {
    // A timeout that came while the backend was reading costs it the message that it then read.
    check_for_interrupts();
    dispatch(message);
  } catch (const SqlError& thrown) {
    error = thrown;
  }
  if (error) recover_from(*error);
  process_.state.query_string = 0;
  process_.state.query_is_empty = false;
  if (lost_protocol_sync_) return session_.reply('E', "08P01");
  const bool is_copy = message.verb == Verb::kCopyData || message.verb == Verb::kCopyDone;
  if (message.verb == Verb::kQuery || message.verb == Verb::kSync || (is_copy && error)) {
    return ready_for_query();
  }
  skipping_until_sync_ = error.has_value();
}

void Backend::dispatch(const Step& message) {
  switch (message.verb) {
    case Verb::kQuery: return run_query(message);
    case Verb::kParse: return parse(message);
    case Verb::kBind: return bind(message);
    case Verb::kDescribePortal:
    case Verb::kDescribeStatement: return describe(message);
    case Verb::kExecute: return execute(message);
    case Verb::kClosePortal:
      drop_portal(find_portal(message.portal, /*is_cursor=*/false));
      return session_.reply('3');
    case Verb::kCloseStatement: drop_prepared(message.name); return session_.reply('3');
    case Verb::kSync: return sync();
    default: return;  // Flush, and what is left of a COPY that failed.
  }
}

void Backend::recover_from(const SqlError& error) {
  statement_deadline_ns_ = kForever;
  holding_interrupts_ = false;
  session_.unwind_to(0);
  process_.nesting = Nesting::kTopLevel;
  atomic_depth_ = 0;
  if (active_portal_) active_portal_->failed = true;
  activate(nullptr);
  // The error is this message's, even if it arose in shutting down another's portal.
  if (process_.label.activity == Activity::kPortalCleanup) process_.label = label_before_cleanup_;
  if (unanswered_ != kBackground) cluster_.history.requests[unanswered_].failed = true;
  session_.reply('E', error.sqlstate);
  process_.state.query_string = 0;
  abort_current();
}

OwnerId Backend::add_request(const Step& message, const Statement* statement) {
  // A long run has one for each slot, which stands for all its messages.
  if (cluster_.long_run != nullptr) return kFirstRequest + process_.slot();
  std::vector<Request>& requests = cluster_.history.requests;
  const auto id = static_cast<OwnerId>(requests.size());
  requests.push_back({.part_of = id, .slot = process_.slot(), .message = &message});
  if (statement != nullptr) {
    requests.back().statement = static_cast<uint32_t>(statement - &statement_at(0));
  }
  return id;
}

// What Query, Parse, Bind, Describe and Execute all do first. `statement` is null if there are
// several or, like `query_string`, if the message has none.
void Backend::begin_request(const Address* query_string, const Statement* statement) {
  process_.state.statement_start = process_.now_ns() / 1000;
  process_.state.query_string = query_string != nullptr ? query_string->value() : 0;
  if (statement == nullptr) return;
  process_.state.query_is_empty = statement->kind == StatementKind::kEmpty;
  cluster_.history.requests[request_].statement =
      static_cast<uint32_t>(statement - &statement_at(0));
}

void Backend::run_query(const Step& message) {
  std::vector<const Statement*> statements;
  for (const uint32_t index : message.statements) {
    if (statement_at(index).kind != StatementKind::kEmpty)
      statements.push_back(&statement_at(index));
  }
  const Address text = addresses_.take();
  begin_request(&text, statements.empty() ? &statement_at(message.statements[0]) : nullptr);
  start_command();
  drop_prepared("");
  // The whole string is parsed before any of it runs.
  for (const Statement* statement : statements) {
    if (statement->kind == StatementKind::kInvalid) throw SqlError{"42601"};
  }
  for (size_t i = 0; i < statements.size(); ++i) {
    start_command();
    if (statements.size() > 1 && transaction_.block == Block::kStarted) set_block(Block::kImplicit);
    run_simple_statement(message, *statements[i], i + 1 == statements.size());
  }
  if (statements.empty()) {
    finish_command();
    session_.reply('I');
  }
}

void Backend::run_simple_statement(const Step& message, const Statement& statement, bool is_last) {
  // Until it executes, it is only a part of its message.
  const OwnerId owner = add_request(message, &statement);
  cluster_.history.requests[owner].part_of = request_;
  process_.label = {owner, Phase::kParse};
  refuse_if_failed(statement);
  Plan plan;
  analyze(statement, plan);
  process_.label.phase = Phase::kBind;
  build_plan(statement, plan);

  const PortalPointer portal = create_portal("", statement, owner);
  portal->visible = false;
  begin_execution(*portal);
  if (statement.kind == StatementKind::kSelect) {
    activate(portal);
    portal->executor = start_executor(statement);
  }
  run_portal(portal, 0);
  drop_portal(portal);

  // A lone statement opened no implicit block, so it leaves open the one that a pipeline began.
  const auto is_empty = [&](uint32_t it) { return statement_at(it).kind == StatementKind::kEmpty; };
  const bool is_alone = std::count_if(message.statements.begin(), message.statements.end(),
                                      std::not_fn(is_empty)) == 1;
  if (is_last && !is_alone && transaction_.block == Block::kImplicit) set_block(Block::kStarted);
  if (is_last || controls_transaction(statement.kind)) finish_command();
  statement_deadline_ns_ = kForever;
  session_.reply('C');
  unanswered_ = kBackground;
}

void Backend::parse(const Step& message) {
  const Statement& statement = statement_at(message.target);
  const Address text = addresses_.take();
  begin_request(&text, &statement);
  process_.label.phase = Phase::kParse;
  start_command();
  if (message.name.empty()) drop_prepared("");
  if (statement.kind == StatementKind::kInvalid) throw SqlError{"42601"};
  Plan plan;
  if (statement.kind != StatementKind::kEmpty) {
    refuse_if_failed(statement);
    analyze(statement, plan);
  }
  if (prepared_.contains(message.name)) throw SqlError{"42P05"};
  const auto added =
      prepared_.emplace(message.name, Prepared{&statement, addresses_.take(), request_, plan});
  session_.reply('1', "", added.first->second.address.value());
}

void Backend::bind(const Step& message) {
  begin_request(nullptr, nullptr);
  Prepared& prepared = find_prepared(message.name);
  const Statement& statement = *prepared.statement;
  begin_request(&prepared.address, &statement);
  process_.label.phase = Phase::kBind;
  start_command();
  refuse_if_failed(statement);
  const PortalPointer portal = create_portal(message.portal, statement, request_);
  portal->parse = prepared.parse;
  portal->planned = portal->started = false;
  if (statement.kind != StatementKind::kEmpty) {
    involve(statement);
    act(statement, Stage::kBind);
    revalidate(statement, prepared.plan);
    build_plan(statement, prepared.plan);
  }
  portal->planned = true;
  if (statement.kind == StatementKind::kSelect) {
    activate(portal);
    portal->executor = start_executor(statement);
    activate(nullptr);
  }
  portal->started = true;
  session_.reply('2');
}

void Backend::describe(const Step& message) {
  begin_request(nullptr, nullptr);
  start_command();
  Prepared* prepared = nullptr;
  const Statement* statement = nullptr;
  if (message.verb == Verb::kDescribeStatement) {
    prepared = &find_prepared(message.name);
    statement = prepared->statement;
  } else if (const PortalPointer portal = find_portal(message.portal, /*is_cursor=*/false)) {
    if (!portal->started) return session_.reply('n');
    statement = portal->statement;
  } else {
    throw SqlError{"34000"};
  }
  const bool has_rows = returns_rows(*statement);
  if (has_rows && has_failed()) throw SqlError{"25P02"};
  if (prepared != nullptr) session_.reply('t');
  if (prepared != nullptr && has_rows) {
    // Naming the columns needs a valid plan, and so the locks that a Bind would take.
    act(*statement, Stage::kBind);
    revalidate(*statement, prepared->plan);
  }
  session_.reply(has_rows ? 'T' : 'n');
}

void Backend::execute(const Step& message) {
  begin_request(nullptr, nullptr);
  const PortalPointer portal = find_portal(message.portal, /*is_cursor=*/false);
  if (!portal) throw SqlError{"34000"};
  const Statement& statement = *portal->statement;
  if (statement.kind == StatementKind::kEmpty || !portal->planned) return session_.reply('I');
  begin_request(&portal->source_text, &statement);
  start_command();
  refuse_if_failed(statement);
  // An abort takes away a bound portal's statement, so that it no longer leads out of the block.
  if (portal->aborted && portal->visible) throw SqlError{"25P02"};
  if (portal->failed || (portal->has_run && !returns_rows(statement))) throw SqlError{"55000"};

  // Asking a portal for rows that it no longer has runs nothing.
  if (portal->stored_rows != 0U) begin_execution(*portal);
  const bool completed = run_portal(portal, message.count);
  if (controls_transaction(statement.kind)) {
    finish_command();
  } else {
    transaction_.pipelining = true;
  }
  if (completed) statement_deadline_ns_ = kForever;
  session_.reply(completed ? 'C' : 's');
}

void Backend::sync() {
  if (transaction_.block == Block::kImplicit) set_block(Block::kStarted);
  finish_command();
}

void Backend::ready_for_query() {
  deliver_notifications();
  if (process_.now_ns() >= io_flush_due_ns_ && !is_in_block()) {
    io_flush_due_ns_ = kForever;
    process_.flush_io(/*force=*/false);
  }
  session_.reply('Z', has_failed() ? "E" : is_in_block() ? "T" : "I");
}

void Backend::drop_prepared(const std::string& name) {
  const auto found = prepared_.find(name);
  if (found == prepared_.end()) return;
  session_.statement_dropped(found->second.address.value());
  prepared_.erase(found);
}

Backend::Prepared& Backend::find_prepared(const std::string& name) {
  const auto found = prepared_.find(name);
  if (found == prepared_.end()) throw SqlError{"26000"};
  return found->second;
}

}  // namespace waitlab::sim
