#include "sim/model/protocol.h"

#include "sim/model/backend.h"

namespace waitlab::sim {

template <typename Type>
void Protocol::serve(const Type& /*message*/) {
  static_assert(sizeof(Type) == 0, "this message has no Protocol::serve()");
}

template <>
void Protocol::serve(const message::Query& query) {
  std::vector<uint32_t> statements = query.statements;
  std::erase_if(statements,
                [&](uint32_t it) { return statement_at(it).kind == StatementKind::kEmpty; });
  Transaction& transaction = backend_.transaction;
  const Address text = session_.addresses.take();
  begin_request(&text, statements.empty() ? &statement_at(query.statements[0]) : nullptr);
  transaction.start_command();
  drop_prepared("");
  // The whole string is parsed before any of it runs.
  for (const uint32_t statement : statements) {
    if (statement_at(statement).kind == StatementKind::kInvalid) throw SqlError{"42601"};
  }
  for (size_t i = 0; i < statements.size(); ++i) {
    transaction.start_command();
    if (statements.size() > 1) transaction.begin_implicit_block();
    run_simple_statement(statements[i], i + 1 == statements.size(), statements.size() == 1);
  }
  if (!statements.empty()) return;
  transaction.finish_command();
  session_.reply('I');
}

void Protocol::run_simple_statement(uint32_t index, bool is_last, bool is_alone) {
  const Statement& statement = statement_at(index);
  Transaction& transaction = backend_.transaction;
  // Until it executes, it is only a part of its message.
  const Owner owner = session_.add_request(*message_, index, session_.message());
  process_.label = {owner, Phase::kParse};
  transaction.refuse_if_failed(statement);
  CachedPlan plan;
  backend_.statements.analyze(statement, plan);
  process_.label.phase = Phase::kBind;
  backend_.statements.build_plan(statement, plan);

  const PortalPointer portal = backend_.portals.create("", statement, owner);
  portal->visible = false;
  transaction.begin_execution(owner, kBackground);
  backend_.portals.start(portal);
  backend_.portals.run(portal, 0);
  backend_.portals.drop(portal);

  // A lone statement opened no implicit block, so it leaves open the one that a pipeline began.
  if (is_last && !is_alone) transaction.end_implicit_block();
  if (is_last || controls_transaction(statement.kind)) transaction.finish_command();
  backend_.waiter.stop_statement_timer();
  session_.reply('C');
  session_.end_execution(/*failed=*/false);
}

template <>
void Protocol::serve(const message::Parse& parse) {
  const Statement& statement = statement_at(parse.statement);
  const Address text = session_.addresses.take();
  begin_request(&text, &statement);
  process_.label.phase = Phase::kParse;
  backend_.transaction.start_command();
  if (parse.name.empty()) drop_prepared("");
  if (statement.kind == StatementKind::kInvalid) throw SqlError{"42601"};
  CachedPlan plan;
  if (statement.kind != StatementKind::kEmpty) {
    backend_.transaction.refuse_if_failed(statement);
    backend_.statements.analyze(statement, plan);
  }
  if (prepared_.contains(parse.name)) throw SqlError{"42P05"};
  const auto added = prepared_.emplace(
      parse.name, Prepared{parse.statement, session_.addresses.take(), session_.message(), plan,
                           backend_.statements.returns_rows(statement)});
  session_.reply('1', "", added.first->second.address.value());
}

template <>
void Protocol::serve(const message::Bind& bind) {
  begin_request(nullptr, nullptr);
  Prepared& prepared = find_prepared(bind.name);
  const Statement& statement = statement_at(prepared.statement);
  begin_request(&prepared.address, &statement);
  // The id is lost with the analysis, if an earlier attempt to repeat that has failed.
  const int64_t query_id = cluster_.scenario.query_id_of(statement);
  if (prepared.plan.analyzed) bound_query_id_ = query_id;
  process_.label.phase = Phase::kBind;
  backend_.transaction.start_command();
  backend_.transaction.refuse_if_failed(statement);

  const PortalPointer portal = backend_.portals.create(bind.portal, statement, session_.message());
  portal->parse = prepared.parse;
  portal->planned = portal->started = false;
  if (statement.kind != StatementKind::kEmpty) {
    backend_.transaction.involve(statement);
    backend_.statements.act(statement, Stage::kBind);
    backend_.statements.revalidate(statement, prepared.plan);
    bound_query_id_ = query_id;
    backend_.statements.build_plan(statement, prepared.plan);
  }
  portal->planned = true;
  backend_.portals.start(portal);
  backend_.portals.activate(nullptr);
  portal->started = true;
  session_.reply('2');
}

template <>
void Protocol::serve(const message::DescribePortal& describe) {
  begin_request(nullptr, nullptr);
  backend_.transaction.start_command();
  const PortalPointer portal = portal_named(describe.portal);
  if (!portal) throw SqlError{"34000"};
  const bool has_rows = portal->started && portal->has_rows;
  if (has_rows && backend_.transaction.has_failed()) throw SqlError{"25P02"};
  session_.reply(has_rows ? 'T' : 'n');
}

template <>
void Protocol::serve(const message::DescribeStatement& describe) {
  begin_request(nullptr, nullptr);
  backend_.transaction.start_command();
  Prepared& prepared = find_prepared(describe.name);
  const Statement& statement = statement_at(prepared.statement);
  if (prepared.has_rows && backend_.transaction.has_failed()) throw SqlError{"25P02"};
  session_.reply('t');
  if (backend_.statements.may_return_rows(statement)) {
    // Naming the columns needs a valid plan, and so the locks that a Bind would take.
    backend_.statements.act(statement, Stage::kBind);
    backend_.statements.revalidate(statement, prepared.plan);
  }
  session_.reply(prepared.has_rows ? 'T' : 'n');
}

template <>
void Protocol::serve(const message::Execute& execute) {
  Transaction& transaction = backend_.transaction;
  begin_request(nullptr, nullptr);
  const PortalPointer portal = portal_named(execute.portal);
  if (!portal) throw SqlError{"34000"};
  // A Query that fails in a block leaves its portal, whose text and plan went with that message.
  if (!portal->visible) session_.note_aside("FREED");
  const Statement& statement = *portal->statement;
  if (statement.kind == StatementKind::kEmpty || !portal->planned) return session_.reply('I');
  begin_request(&portal->source_text, &statement);
  transaction.start_command();
  transaction.refuse_if_failed(statement);
  // An abort takes away a bound portal's statement, so that it no longer leads out of the block.
  if (portal->aborted && portal->visible) throw SqlError{"25P02"};
  if (portal->failed || (portal->has_run && !portal->has_rows)) {
    throw SqlError{"55000"};
  }

  // Asking a portal for rows that it no longer has runs nothing.
  // Each Execute of a cursor is an execution of its own, as a FETCH is.
  const Owner execution = portal->is_cursor() ? session_.message() : portal->owner;
  if (portal->stored_rows != 0U) transaction.begin_execution(execution, portal->parse);
  const bool completed = backend_.portals.run(portal, execute.count);
  const bool ends_command = controls_transaction(statement.kind) || commits_at_once(statement.kind);
  ends_command ? transaction.finish_command() : transaction.go_on_pipelining();
  if (completed) backend_.waiter.stop_statement_timer();
  session_.reply(completed ? 'C' : 's');
}

template <>
void Protocol::serve(const message::ClosePortal& close) {
  backend_.portals.drop(portal_named(close.portal));
  session_.reply('3');
}

template <>
void Protocol::serve(const message::CloseStatement& close) {
  if (!prepared_.contains(close.name)) prepared_by_sql_.erase(close.name);
  drop_prepared(close.name);
  session_.reply('3');
}

template <>
void Protocol::serve(const message::Sync& /*sync*/) {
  backend_.transaction.end_implicit_block();
  backend_.transaction.finish_command();
}

// The function runs outside any executor, as a parameter's input function does in a Bind.
template <>
void Protocol::serve(const message::FunctionCall& call) {
  const Statement& statement = statement_at(call.statement);
  Transaction& transaction = backend_.transaction;
  begin_request(nullptr, nullptr);
  transaction.start_command();
  if (transaction.has_failed()) throw SqlError{"25P02"};
  transaction.involve(statement);
  backend_.statements.act(statement, Stage::kBind);
  session_.reply('V');
  transaction.finish_command();
}

template <>
void Protocol::serve(const message::Flush& /*flush*/) {
  session_.flush_replies();
}

// These three are what is left of a COPY that failed.
template <>
void Protocol::serve(const message::CopyData& /*data*/) {}
template <>
void Protocol::serve(const message::CopyDone& /*done*/) {}
template <>
void Protocol::serve(const message::CopyFail& /*fail*/) {}

PortalPointer Protocol::portal_named(const std::string& name) const {
  const PortalPointer bound = backend_.portals.find(name);
  return bound ? bound : backend_.portals.find(name, /*is_cursor=*/true);
}

uint32_t Protocol::statement_of(const Message& message) const {
  if (const auto* parse = as<message::Parse>(message)) return parse->statement;
  if (const auto* bind = as<message::Bind>(message)) {
    const Prepared* prepared = statement_named(bind->name);
    return prepared != nullptr ? prepared->statement : kNobody;
  }
  const auto* execute = as<message::Execute>(message);
  const PortalPointer portal = execute != nullptr ? portal_named(execute->portal) : nullptr;
  if (!portal || !portal->is_cursor()) return kNobody;
  return static_cast<uint32_t>(portal->statement - cluster_.scenario.statements.data());
}

void Protocol::handle(const Message& message) {
  using namespace message;
  // Enough that no two messages share a statement timestamp, which counts microseconds.
  constexpr int64_t kMessageCostNs = 2'000;
  process_.clock.spend(kMessageCostNs);
  if (skipping_until_sync_ && !is<Sync>(message)) return;
  bound_query_id_ = 0;
  message_ = &message;
  session_.begin_message(message, statement_of(message));
  const std::optional<SqlError> error = error_of([&] {
    // A timeout that came while the backend was reading costs it the message that it then read.
    backend_.waiter.check_for_interrupts();
    if (session_.is_walsender && !is<Query, Sync, Flush, CopyData, CopyDone, CopyFail>(message)) {
      throw SqlError{"08P01"};
    }
    try {
      std::visit([&](const auto& it) { this->serve(it); }, message);
    } catch (const Termination& termination) {
      termination_ = termination;
    }
  });
  if (termination_) return report(termination_->sqlstate);  // With its frames still on the stack.
  if (error) recover_from(*error);
  WAITLAB_CHECK(session_.frame_count() == 0);
  process_.state.query_string = 0;
  process_.state.query_is_empty = false;
  if (backend_.socket.has_lost_sync()) return session_.reply('E', "08P01");

  const bool ends_round = is<Query, Sync, FunctionCall>(message) ||
                          (error && is<CopyData, CopyDone, CopyFail>(message));
  skipping_until_sync_ = error && !ends_round;
  if (ends_round) ready_for_query();
}

// What Query, Parse, Bind, Describe, Execute and FunctionCall all do first. `statement` is null if
// there are several or, like `query_string`, if the message has none.
void Protocol::begin_request(const Address* query_string, const Statement* statement) {
  process_.state.statement_start = process_.clock.stamp_ns() / 1000;
  process_.state.query_string = query_string != nullptr ? query_string->value() : 0;
  process_.state.query_is_empty = statement != nullptr && statement->kind == StatementKind::kEmpty;
}

void Protocol::report(const std::string& sqlstate) {
  backend_.portals.fail_active();
  session_.end_execution(/*failed=*/true);
  session_.reply_error(sqlstate, bound_query_id_);
}

void Protocol::recover_from(const SqlError& error) {
  backend_.waiter.stop_statement_timer();
  backend_.waiter.holding_interrupts = false;
  backend_.statements.unwind_to({});
  report(error.sqlstate);
  process_.state.query_string = 0;
  backend_.transaction.abort_after_error();
}

void Protocol::ready_for_query() {
  const Transaction& transaction = backend_.transaction;
  backend_.listener.deliver();
  if (!transaction.is_in_block()) backend_.waiter.flush_io_if_due();
  backend_.socket.start_idle_timer();
  session_.reply('Z', transaction.has_failed() ? "E" : transaction.is_in_block() ? "T" : "I");
  session_.flush_replies();
}

void Protocol::drop_prepared(const std::string& name) {
  const auto found = prepared_.find(name);
  if (found == prepared_.end()) return;
  session_.statement_dropped(found->second.address.value());
  prepared_.erase(name);
}

const Protocol::Prepared* Protocol::statement_named(const std::string& name) const {
  for (const auto* all : {&prepared_, &prepared_by_sql_}) {
    if (const auto found = all->find(name); found != all->end()) return &found->second;
  }
  return nullptr;
}

Protocol::Prepared& Protocol::find_prepared(const std::string& name) {
  const Prepared* prepared = statement_named(name);
  if (prepared == nullptr) throw SqlError{"26000"};
  return const_cast<Prepared&>(*prepared);
}

void Protocol::prepare_by_sql(uint32_t statement, const CachedPlan& plan) {
  const std::string& name = statement_at(statement).name;
  if (prepared_by_sql_.contains(name)) throw SqlError{"42P05"};
  prepared_by_sql_.emplace(name,
                           Prepared{statement, session_.addresses.take(), kBackground, plan,
                                    backend_.statements.returns_rows(statement_at(statement))});
}

CachedPlan& Protocol::plan_prepared_by_sql(uint32_t statement) {
  const auto found = prepared_by_sql_.find(statement_at(statement).name);
  if (found == prepared_by_sql_.end()) throw SqlError{"26000"};
  return found->second.plan;
}

}  // namespace waitlab::sim
