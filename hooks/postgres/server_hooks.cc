#include "hooks/postgres/server_hooks.h"

#include "hooks/postgres/query_ids.h"
#include "hooks/postgres/server_process.h"

namespace waitlab::postgres {
namespace {

// Each is the hook that was installed before ours, or else the server's standard function.
struct NextHooks {
  post_parse_analyze_hook_type analyzed;
  planner_hook_type planner;
  ExecutorStart_hook_type executor_start;
  ExecutorRun_hook_type executor_run;
  ExecutorFinish_hook_type executor_finish;
  ExecutorEnd_hook_type executor_end;
  ProcessUtility_hook_type utility;
  emit_log_hook_type log;
  const PQcommMethods* transport;
};

NextHooks next_hooks;
PQcommMethods watched_transport;
uint32_t frame_count;  // Those that the recorder has been told of.
// The innermost frames, if they began with capture off. Most end before anyone needs to know.
uint32_t untold_frame_count;

[[noreturn, gnu::cold, gnu::noinline]] void unwind(const waitlab_signal& signal) {
  --frame_count;
  this_process.observe(signal);
  PG_RE_THROW();
}

[[gnu::noinline]] void note_execution(NoteTaker& notes, int64_t query_id) {
  // Not a worker, nor a deferred trigger, whose text is not the message's.
  if (frame_count == 0 && ActivePortal != nullptr) notes.on_execution(query_id);
}

// After a context switch these hooks run cold, and each call or branch costs a miss. Flattening
// leaves in each hook only the recorder's code for its own signal.
template <waitlab_frame kFrame, typename Call>
[[gnu::flatten, gnu::noinline]] void in_frame(uint64_t query_id, const QueryDesc* executor,
                                              Call call) {
  const auto signal = [=](waitlab_signal_kind kind) {
    return waitlab_signal{.kind = kind,
                          .frame = kFrame,
                          .query_id = static_cast<int64_t>(query_id),
                          .address = reinterpret_cast<uintptr_t>(executor)};
  };
  this_process.observe(signal(WAITLAB_ENTER));
  if (kFrame == WAITLAB_UTILITY && this_process.is_tracing()) {
    this_process.observe({.kind = WAITLAB_WORKERS_AHEAD});
  }
  NoteTaker* notes = this_process.notes();
  if ((kFrame == WAITLAB_EXECUTOR_RUN || kFrame == WAITLAB_UTILITY) && notes != nullptr) {
    note_execution(*notes, static_cast<int64_t>(query_id));
  }
  ++frame_count;
  PG_TRY();
  { call(); }
  PG_CATCH();
  { unwind(signal(WAITLAB_UNWIND)); }
  PG_END_TRY();
  --frame_count;
  this_process.observe(signal(WAITLAB_LEAVE));
}

// For a frame that began with capture off, once the recorder has been told of it after all.
[[gnu::cold, gnu::noinline]] void end_told_frame(waitlab_signal_kind kind, waitlab_frame frame,
                                                 const QueryDesc* executor) {
  const bool has_id = kind == WAITLAB_LEAVE && executor != nullptr;
  --frame_count;
  this_process.observe(
      {.kind = kind,
       .frame = frame,
       .query_id = has_id ? static_cast<int64_t>(executor->plannedstmt->queryId) : 0,
       .address = reinterpret_cast<uintptr_t>(executor)});
}

// With capture off, a frame is only counted, so that tracing can still begin inside it.
template <typename Call>
[[gnu::hot]] void in_untold_frame(waitlab_frame frame, const QueryDesc* executor, Call call) {
  const auto end = [=](waitlab_signal_kind kind) {
    if (untold_frame_count == 0) [[unlikely]] {
      return end_told_frame(kind, frame, executor);
    }
    --untold_frame_count;
  };
  ++untold_frame_count;
  PG_TRY();
  { call(); }
  PG_CATCH();
  {
    end(WAITLAB_UNWIND);
    PG_RE_THROW();
  }
  PG_END_TRY();
  end(WAITLAB_LEAVE);
}

template <typename... Rest>
void on_analyzed(ParseState* parse_state, Query* query, Rest... rest) {
  // Another hook may give the query an id, or take it away.
  const auto servers_id = query->queryId;
  if (next_hooks.analyzed != nullptr) next_hooks.analyzed(parse_state, query, rest...);
  if (!this_process.is_tracing()) return;
  const auto id = query->queryId != 0 ? query->queryId : servers_id;
  this_process.observe({.kind = WAITLAB_ANALYZED, .query_id = static_cast<int64_t>(id)});
}

template <typename... Rest>
PlannedStmt* on_plan(Query* query, Rest... rest) {
  PlannedStmt* plan = nullptr;
  const auto call = [&] { plan = next_hooks.planner(query, rest...); };
  this_process.is_off() ? in_untold_frame(WAITLAB_PLANNER, nullptr, call)
                        : in_frame<WAITLAB_PLANNER>(query->queryId, nullptr, call);
  return plan;
}

template <waitlab_frame kFrame, auto kNext, typename... Rest>
[[gnu::hot]] void on_executor(QueryDesc* executor, Rest... rest) {
  if (kFrame == WAITLAB_EXECUTOR_START) this_process.look_for_recording();
  const auto call = [=] { (next_hooks.*kNext)(executor, rest...); };
  if (this_process.is_off()) [[likely]] {
    return in_untold_frame(kFrame, executor, call);
  }
  in_frame<kFrame>(executor->plannedstmt->queryId, executor, call);
}

template <typename... Rest>
void on_utility(PlannedStmt* statement, const char* text, bool is_read_only,
                ProcessUtilityContext context, Rest... rest) {
  this_process.look_for_recording();
  // The parts of a command never had an id.
  const bool needs_id = this_process.is_tracing() && context != PROCESS_UTILITY_SUBCOMMAND;
  const uint64_t id = needs_id ? utility_query_id(*statement, text) : statement->queryId;
  in_frame<WAITLAB_UTILITY>(
      id, nullptr, [&] { next_hooks.utility(statement, text, is_read_only, context, rest...); });
}

[[gnu::flatten, gnu::noinline]] void observe_transaction_event(XactEvent event) {
  const bool inside = frame_count != 0;
  switch (event) {
    case XACT_EVENT_COMMIT:
    case XACT_EVENT_PARALLEL_COMMIT:
      return this_process.on_transaction_end(WAITLAB_COMMITTED, inside);
    case XACT_EVENT_PREPARE: return this_process.on_transaction_end(WAITLAB_PREPARED, inside);
    case XACT_EVENT_ABORT:
    case XACT_EVENT_PARALLEL_ABORT: return this_process.on_transaction_end(WAITLAB_ABORTED, inside);
    default: return;
  }
}

[[gnu::hot]] void on_transaction_event(XactEvent event, void* /*argument*/) {
  if (!this_process.is_off() && event != XACT_EVENT_PRE_COMMIT) observe_transaction_event(event);
}

void on_statement_freed(void* address) {
  if (!this_process.is_tracing()) return;
  this_process.observe(
      {.kind = WAITLAB_STATEMENT_DROPPED, .address = reinterpret_cast<uintptr_t>(address)});
}

// The address that Binds of the statement just parsed will show as their query string, or 0.
// Nothing documents where to find it, so both the context's name and its text are checked.
[[gnu::noinline]] uintptr_t watch_parsed_statement() {
  MemoryContext context = CacheMemoryContext->firstchild;
  if (context == nullptr || std::strcmp(context->name, "CachedPlanSource") != 0) return 0;
  if (context->ident == nullptr || debug_query_string == nullptr) return 0;
  if (std::strcmp(context->ident, debug_query_string) != 0) return 0;
  auto* callback = static_cast<MemoryContextCallback*>(
      MemoryContextAllocExtended(context, sizeof(MemoryContextCallback), MCXT_ALLOC_NO_OOM));
  if (callback == nullptr) return 0;
  *callback = {.func = on_statement_freed, .arg = const_cast<char*>(context->ident)};
  MemoryContextRegisterResetCallback(context, callback);
  return reinterpret_cast<uintptr_t>(context->ident);
}

// A replication connection to a database runs SQL like any other, until it starts to stream.
[[gnu::noinline, gnu::cold]] void on_replication_reply(char type) {
  if (type != 'W' && type != 'H') return;
  this_process.observe({.kind = WAITLAB_REPLY, .reply = 'n'});  // The end of a message.
  this_process.set_serving(false);
}

[[gnu::flatten]] int on_reply(char type, const char* body, size_t size) {
  // Inside a frame only a FATAL error ends anything, and that is where the rows are sent.
  if (frame_count == 0 || type == 'E') {
    if (this_process.is_tracing()) {
      this_process.on_reply({.kind = WAITLAB_REPLY,
                             .reply = type,
                             .query_id = type == 'E'   ? query_id_of_bind()
                                         : type == 'D' ? query_id_of_held_cursor()
                                                       : 0,
                             .address = type == '1' ? watch_parsed_statement() : 0});
    }
    if (am_walsender) on_replication_reply(type);
    if (type == 'Z') {
      this_process.set_serving(MyBackendType == B_BACKEND || am_db_walsender);
      // Without a trace, only the first of these matters.
      if (!this_process.is_tracing() && !am_walsender) {
        watched_transport.putmessage = next_hooks.transport->putmessage;
      }
    }
  }
  return next_hooks.transport->putmessage(type, body, size);
}

// A client that is gone is not sent the error that ends its session. By the time of the exit
// callbacks, nothing shows any more which message that cut short.
[[gnu::cold]] void on_log(ErrorData* error) {
  if (error->elevel == FATAL && !error->output_to_client && !proc_exit_inprogress &&
      this_process.is_tracing() && this_process.is_serving()) {
    this_process.on_reply({.kind = WAITLAB_REPLY, .reply = 'E', .query_id = query_id_of_bind()});
  }
  if (next_hooks.log != nullptr) next_hooks.log(error);
}

template <typename Hook>
Hook or_else(Hook hook, Hook standard) {
  return hook != nullptr ? hook : standard;
}

}  // namespace

void install_server_hooks() {
  next_hooks = {.analyzed = post_parse_analyze_hook,
                .planner = or_else(planner_hook, standard_planner),
                .executor_start = or_else(ExecutorStart_hook, standard_ExecutorStart),
                .executor_run = or_else(ExecutorRun_hook, standard_ExecutorRun),
                .executor_finish = or_else(ExecutorFinish_hook, standard_ExecutorFinish),
                .executor_end = or_else(ExecutorEnd_hook, standard_ExecutorEnd),
                .utility = or_else(ProcessUtility_hook, standard_ProcessUtility),
                .log = emit_log_hook,
                .transport = PqCommMethods};
  // Each template takes the rest of its parameters from this version's type for the hook.
  post_parse_analyze_hook = on_analyzed;
  planner_hook = on_plan;
  ExecutorStart_hook = on_executor<WAITLAB_EXECUTOR_START, &NextHooks::executor_start>;
  ExecutorRun_hook = on_executor<WAITLAB_EXECUTOR_RUN, &NextHooks::executor_run>;
  ExecutorFinish_hook = on_executor<WAITLAB_EXECUTOR_FINISH, &NextHooks::executor_finish>;
  ExecutorEnd_hook = on_executor<WAITLAB_EXECUTOR_END, &NextHooks::executor_end>;
  ProcessUtility_hook = on_utility;
  emit_log_hook = on_log;
  RegisterXactCallback(on_transaction_event, nullptr);

  watched_transport = *PqCommMethods;
  watched_transport.putmessage = on_reply;
  PqCommMethods = &watched_transport;
}

void wake_server_hooks() {
  watched_transport.putmessage = on_reply;
  // Of the frames that it did not see begin, the recorder needs only the number.
  for (; untold_frame_count != 0; --untold_frame_count, ++frame_count) {
    this_process.observe({.kind = WAITLAB_ENTER, .frame = WAITLAB_PLANNER});
  }
}

}  // namespace waitlab::postgres
