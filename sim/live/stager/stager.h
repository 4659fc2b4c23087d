// The stager: a server module that does what a scenario's statements state, each action at its
// stage. It gives the recorder no signal of its own; those all come from the server.
//
// It works only under the runtime, in whose time it sleeps.
#pragma once

// It calls no wait hook, so it needs no declaration of them that might differ from a server's.
#define WAITLAB_LIVE_SERVER_HAS_WAIT_HOOKS

#include "sim/live/runtime/instrumentation.h"
#include "sim/live/stager/program.h"

// This comes second because PostgreSQL's macros would disturb the standard headers.
#include "hooks/postgres/postgres_api.h"

namespace waitlab::sim::stager {

// Far above any tranche that the server hands out.
inline constexpr uint32_t kFirstStagedTranche = 1000;

// Null in a session that plays no client.
extern const Program* program;
extern bool may_use_workers;
extern int client_setting;  // Which of the clients this session plays.

// `atomic` is false where a procedure may end the transaction.
void act(uint32_t statement, Stage stage, bool atomic = true);
// The execute stage, with the writing and the queueing of triggers that go with it.
void execute(uint32_t statement, bool atomic = true);
void perform_wait(const Action& action);
// Sends the client all that is queued and a little more, as a backend does whose buffer is full.
void write_to_client();
// Has workers do the execute stage of the statement that it names, as for CREATE INDEX.
void run_utility_workers(const Action& parallel);
void write_to_log();
void lock_table_of(uint32_t statement);
void forget_plans_of(uint32_t statement);

// Gives the statement a part in the end of the current transaction.
void involve(uint32_t statement);

// A catch-up interrupt carries its action in the invalidation of a relation that does not exist.
inline constexpr Oid kFirstCatchUpRelation = 0xF0000000;

}  // namespace waitlab::sim::stager
