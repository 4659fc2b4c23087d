#include "sim/server/sampler.h"

#include <utility>

#include "sim/server/long_run.h"

namespace waitlab::sim {
namespace {

SampleGroup sample_group_of(const Process& process, uint32_t keys) {
  const auto is_by = [&](SampleKey key) { return (keys >> static_cast<uint32_t>(key) & 1) != 0; };
  const bool in_transaction = process.state.transaction != WAITLAB_NO_TRANSACTION;
  SampleGroup group = {.event = process.published_wait()};
  if (is_by(SampleKey::kType)) group.backend_type = process.backend_type();
  if (is_by(SampleKey::kState)) {
    const bool is_idle = process.state.reading && !process.query_id;
    group.state = !is_idle ? "active" : in_transaction ? "idle in transaction" : "idle";
  }
  if (is_by(SampleKey::kTransaction)) group.in_transaction = in_transaction;
  if (is_by(SampleKey::kQuery)) {
    group.in_query = process.query_id.has_value();
    group.query_id = process.query_id.value_or(0);
  }
  return group;
}

}  // namespace

void run_sampler(Cluster& cluster, Samples& samples) {
  const Settings& settings = cluster.scenario.settings;
  const std::vector<const Process*>& processes = cluster.long_run->processes;
  std::vector<std::pair<int32_t, uint64_t>> last_seen(processes.size());
  while (pause_beside_clients(cluster, settings.sample_every.min_ns)) {
    // It is a server process, and so is throttled with the rest.
    if (cluster.quota.runnable_at(cluster.engine.now_ns()) != cluster.engine.now_ns()) continue;
    for (const Process* process : processes) {
      if (process == nullptr) continue;
      ++samples.counts[sample_group_of(*process, settings.sample_by)];
      const std::pair wait(process->owner().pid, process->wait_count());
      if (process->published_wait() != 0 &&
          std::exchange(last_seen[process->slot()], wait) != wait) {
        ++samples.distinct_waits[process->published_wait()];
      }
    }
  }
}

}  // namespace waitlab::sim
