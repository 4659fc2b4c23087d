// Parallel workers with no executor, launched as CREATE INDEX and VACUUM launch theirs.
#include "sim/live/stager/stager.h"

extern "C" {
#include <access/parallel.h>
#include <utils/snapmgr.h>

PGDLLEXPORT void stage_worker(dsm_segment* segment, shm_toc* contents);
}

namespace waitlab::sim::stager {

constexpr uint64_t kStatementKey = 1;

void run_utility_workers(const Action& parallel) {
  PushActiveSnapshot(GetTransactionSnapshot());
  EnterParallelMode();
  ParallelContext* context =
      CreateParallelContext("waitlab_stager", "stage_worker", static_cast<int>(parallel.times));
  shm_toc_estimate_chunk(&context->estimator, sizeof(uint32_t));
  shm_toc_estimate_keys(&context->estimator, 1);
  InitializeParallelDSM(context);
  auto* statement = static_cast<uint32_t*>(shm_toc_allocate(context->toc, sizeof(uint32_t)));
  *statement = parallel.argument;
  shm_toc_insert(context->toc, kStatementKey, statement);
  LaunchParallelWorkers(context);
  WaitForParallelWorkersToFinish(context);
  DestroyParallelContext(context);
  ExitParallelMode();
  PopActiveSnapshot();
}

}  // namespace waitlab::sim::stager

void stage_worker(dsm_segment* /*segment*/, shm_toc* contents) {
  using namespace waitlab::sim;
  // A real job soon reads a page, and it is at a wait that a recorder sees the job begin.
  pgstat_report_wait_start(PG_WAIT_EXTENSION);
  pg_usleep(1);
  pgstat_report_wait_end();
  const void* statement = shm_toc_lookup(contents, stager::kStatementKey, /*noError=*/false);
  stager::act(*static_cast<const uint32_t*>(statement), Stage::kExecute);
}
