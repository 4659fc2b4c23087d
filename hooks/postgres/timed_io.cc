#include "hooks/postgres/timed_io.h"

#include "hooks/postgres/imports.h"
#include "hooks/postgres/server_process.h"

namespace waitlab::postgres {
namespace {

bool watches_timed_io = false;

#if PG_VERSION_NUM >= 180000

// The recorder numbers each dimension as the server does.
static_assert(record::kBackendTypeCount == BACKEND_NUM_TYPES);
static_assert(record::kIoObjectCount == IOOBJECT_NUM_TYPES);
static_assert(record::kIoContextCount == IOCONTEXT_NUM_TYPES);
static_assert(record::kIoOperationCount == IOOP_NUM_TYPES);
static_assert(static_cast<int>(record::BackendType::kCheckpointer) == B_CHECKPOINTER);
static_assert(static_cast<int>(record::IoOperation::kExtend) == IOOP_EXTEND);

// It runs in critical sections. The start is 0 unless track_io_timing or track_wal_io_timing is on.
void count_timed_io(IOObject object, IOContext context, IOOp operation, instr_time start,
                    uint32 count, uint64 bytes) {
  if (!INSTR_TIME_IS_ZERO(start)) {
    instr_time duration;
    INSTR_TIME_SET_CURRENT(duration);
    INSTR_TIME_SUBTRACT(duration, start);
    this_process.count_io({static_cast<uint8_t>(object), static_cast<uint8_t>(context),
                           static_cast<uint8_t>(operation)},
                          count, INSTR_TIME_GET_NANOSEC(duration));
  }
  pgstat_count_io_op_time(object, context, operation, start, count, bytes);
}

#endif

}  // namespace

void watch_timed_io() {
#if PG_VERSION_NUM >= 180000
  // Only this function is told an I/O's object and context, and it has no hook.
  const decltype(&pgstat_count_io_op_time) replacement = count_timed_io;
  const Refusal refusal = redirect_calls(reinterpret_cast<void*>(pgstat_count_io_op_time),
                                         reinterpret_cast<void*>(replacement));
  watches_timed_io = refusal.reason == nullptr;
  if (!watches_timed_io)
    ereport(LOG, errmsg("pg_waitlab has no I/O histograms: %s", refusal.reason));
#endif
}

bool is_watching_timed_io() { return watches_timed_io; }

}  // namespace waitlab::postgres
