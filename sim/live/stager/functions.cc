// The stages that only a function can reach. sim/live/staging/schema.cc declares these in SQL.
#include "sim/live/stager/stager.h"

extern "C" {
#include <commands/trigger.h>
#include <executor/spi.h>
#include <storage/procsignal.h>
#include <storage/sinval.h>
}

namespace waitlab::sim::stager {

// Every planned statement calls this once as it runs. Returns how many rows it is to have.
WAITLAB_SQL_FUNCTION(stage_execute) {
  const uint32_t statement = PG_GETARG_UINT32(0);
  execute(statement);
  PG_RETURN_UINT32(program->statements[statement].rows);
}

WAITLAB_SQL_FUNCTION(stage_call) {
  const uint32_t statement = PG_GETARG_UINT32(0);
  lock_table_of(statement);
  execute(statement, castNode(CallContext, fcinfo->context)->atomic);
  PG_RETURN_VOID();
}

// The handler of DO blocks, each of which is only its statement's number.
WAITLAB_SQL_FUNCTION(stage_do) {
  const auto* block = reinterpret_cast<InlineCodeBlock*>(PG_GETARG_POINTER(0));
  const auto statement = static_cast<uint32_t>(pg_strtoint32(block->source_text));
  forget_plans_of(statement);
  lock_table_of(statement);
  execute(statement, block->atomic);
  PG_RETURN_VOID();
}

// No hook runs early in a Bind, but the input function of a parameter's type does.
WAITLAB_SQL_FUNCTION(stage_bind) {
  const auto statement = static_cast<uint32_t>(pg_strtoint32(PG_GETARG_CSTRING(0)));
  involve(statement);
  act(statement, Stage::kBind);
  PG_RETURN_UINT32(statement);
}

// A row's deferred trigger.
WAITLAB_SQL_FUNCTION(stage_deferred) {
  const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
  bool is_null = false;
  const Datum statement =
      SPI_getbinval(trigger->tg_trigtuple, trigger->tg_relation->rd_att, 1, &is_null);
  may_use_workers = true;
  act(DatumGetUInt32(statement), Stage::kDeferred);
  PG_RETURN_POINTER(nullptr);
}

// For another session to call: makes the backend with this pid catch up, and perform this action.
WAITLAB_SQL_FUNCTION(stage_catch_up) {
  SharedInvalidationMessage message{};
  message.rc = {SHAREDINVALRELCACHE_ID, MyDatabaseId, kFirstCatchUpRelation + PG_GETARG_UINT32(1)};
  SendSharedInvalidMessages(&message, 1);
  constexpr int kUnknownProcess = -1;
  SendProcSignal(PG_GETARG_INT32(0), PROCSIG_CATCHUP_INTERRUPT, kUnknownProcess);
  PG_RETURN_VOID();
}

}  // namespace waitlab::sim::stager
