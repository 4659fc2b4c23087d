#include "sim/model/workers.h"

#include "sim/model/backend.h"

namespace waitlab::sim {
namespace {

constexpr int64_t kDsmAllocateNs = 30'000;
constexpr int64_t kWorkerStartNs = 1'000'000;
constexpr int64_t kWorkerExitNs = 200'000;

}  // namespace

void Workers::run(const action::Parallel& parallel, bool is_for_utility) {
  const Label& label = process_.label;
  const bool is_for_execution =
      label.phase == Phase::kExecute ||
      (label.phase == Phase::kCommit && label.owner == backend_.transaction.last_execution());
  if (!are_allowed || !is_for_execution || is_worker()) return;
  join();
  for (int segment = 0; segment < 2; ++segment)
    session_.wait(cluster_.profile.dsm_event, cost(kDsmAllocateNs));
  if (is_for_utility) process_.observe({.kind = WAITLAB_WORKERS_AHEAD});
  launch(parallel, is_for_utility);
  if (crew_->read().alive_count == 0) return;

  const int64_t deadline_ns = backend_.waiter.statement_deadline_ns();
  session_.start_wait(event_code("IPC", "ParallelFinish"));
  while (crew_->read().executing_count != 0 && now_ns() < deadline_ns) {
    cluster_.engine.block_until(deadline_ns);
  }
  process_.end_wait();
  if (crew_->read().is_client_gone) session_.lose_client();
  backend_.waiter.check_for_interrupts();
  if (!crew_->read().error.empty()) throw SqlError{crew_->read().error};
}

void Workers::launch(const action::Parallel& parallel, bool is_for_utility) {
  crew_ = std::make_shared<SharedState<Crew>>();
  const WorkOrder order = {&statement_at(parallel.statement),
                           crew_,
                           process_.slot(),
                           process_.pid(),
                           process_.label.owner,
                           process_.level(),
                           is_for_utility,
                           process_.clock.stamp_ns() - now_ns()};
  const int64_t start_ns = now_ns() + cost(kWorkerStartNs);
  const size_t slot_count = cluster_.tenants.size();
  // As in PostgreSQL, it makes do with the workers that are free.
  for (auto slot = static_cast<uint32_t>(cluster_.scenario.actors.size());
       slot < slot_count && crew_->read().alive_count < parallel.times; ++slot) {
    if (cluster_.engine.is_running(slot)) continue;
    ++crew_->write().alive_count;
    ++crew_->write().executing_count;
    cluster_.engine.spawn(slot, start_ns, [&cluster = cluster_, slot, start_ns, order] {
      Backend(cluster, {.slot = slot, .backend_type = kBackgroundWorkerType, .start_ns = start_ns})
          .workers.work(order);
    });
  }
}

void Workers::join() {
  const auto crew = std::exchange(crew_, nullptr);
  if (!crew) return;
  backend_.socket.set_latch();  // Each worker signals its leader as it exits.
  if (crew->read().alive_count == 0) return;
  session_.start_wait(event_code("IPC", "BgworkerShutdown"));
  while (crew->read().alive_count != 0) cluster_.engine.block_until(kForever);
  process_.end_wait();
}

void Workers::lose_client() {
  if (order_ == nullptr) return session_.lose_client();
  order_->crew->write().is_client_gone = true;
}

void Workers::work(const WorkOrder& order) {
  Transaction& transaction = backend_.transaction;
  order_ = &order;
  process_.clock.step(order.clock_lead_ns);
  process_.state.leader_pid = order.leader_pid;
  process_.state.leader_slot = order.leader_slot;
  process_.start(order.level);
  session_.observe(true);
  if (cluster_.profile.traces_worker_start_up) {
    transaction.start_command();
    transaction.commit();
  }

  transaction.start_command();
  process_.label = {order.execution, Phase::kExecute, Activity::kWorker};
  process_.nesting = Nesting::kWorker;
  const int64_t began_ns = now_ns();
  const std::optional<SqlError> error = error_of([&] {
    if (order.is_for_utility) {
      process_.observe({.kind = WAITLAB_WORKER_BEGAN});
      backend_.statements.act(*order.statement, Stage::kExecute);
    } else {
      backend_.statements.run_whole(*order.statement);
    }
    transaction.leave_end_to_leader();
    transaction.commit();
  });
  if (error) order.crew->write().error = error->sqlstate;
  if (error && now_ns() == began_ns && order.crew->read().alive_count > 1) {
    session_.note_aside("RACED");
  }
  session_.unwind_to(0);
  process_.label = {};
  transaction.leave_end_to_leader();
  process_.state.exiting = true;
  --order.crew->write().executing_count;
  wake({order.leader_slot});
  process_.clock.sleep(cost(kWorkerExitNs));
  backend_.shut_down();
  --order.crew->write().alive_count;
  wake({order.leader_slot});
}

}  // namespace waitlab::sim
