#include "sim/campaign/workload_run.h"

#include "sim/check/check.h"
#include "sim/scenario/workload.h"

namespace waitlab::sim {

WorkloadRun::WorkloadRun(const Scenario& workload, const waitlab_subject& subject, uint64_t seed)
    : scenario(unfold(workload)),
      kept(scenario),
      whole(simulate(scenario, {.subject = &subject, .seed = seed, .long_run = &kept})),
      opening_scenario(scenario) {
  Settings& settings = opening_scenario.settings;
  settings.run_for = Duration::of(std::min(settings.run_for.min_ns, kept.opening_ns));
  // Nobody polls the opening's rings, so they must hold all of it.
  settings.ring_records = std::max(settings.ring_records, Settings().ring_records);
  opening = simulate(opening_scenario, {.subject = &subject, .seed = seed});
  const bool was_cut_short = whole.hazard || !whole.history.misconduct.empty();
  violation =
      (was_cut_short ? check_run(scenario, whole) : check_run(opening_scenario, opening)).violation;
}

std::vector<int32_t> WorkloadRun::measured_pids() const {
  std::vector<int32_t> pids;
  for (const Life& life : whole.history.lives) {
    if (life.slot < scenario.actors.size() && scenario.actors[life.slot].copy_of == 0) {
      pids.push_back(life.owner.pid);
    }
  }
  return pids;
}

uint64_t WorkloadRun::digest() const {
  Digest digest;
  digest.add(kept.records_digest.value(), opening.digest());
  for (const int64_t latency_ns : kept.latencies_ns) digest.add(latency_ns);
  for (const auto& [group, count] : kept.samples.counts) digest.add(group.event, count);
  return digest.value();
}

}  // namespace waitlab::sim
