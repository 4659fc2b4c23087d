#include "sim/server/simulate.h"

#include "hooks/trace/input_error.h"
#include "sim/engine/strategies.h"
#include "sim/server/backend.h"
#include "sim/server/long_run.h"
#include "sim/server/reader.h"
#include "sim/server/script.h"

namespace waitlab::sim {
namespace {

void create_collector(Cluster& cluster) {
  const Settings& settings = cluster.scenario.settings;
  const waitlab_config config = {.slot_count = cluster.scenario.slot_count(),
                                 .ring_capacity = settings.ring_records,
                                 .max_tranches = settings.max_tranches,
                                 .io_bucket_count = settings.io_buckets,
                                 .first_position = settings.first_position};
  try {
    cluster.engine.call_protected([&] { cluster.shared = cluster.subject.create(&config); });
  } catch (const RunStopped&) {
    cluster.shared = nullptr;
  }
  if (cluster.shared == nullptr) {
    throw InputError("the subject's create() failed; the limit on shared memory is 4 GiB");
  }
}

// With everything at rest, these reads must equal the truth.
void read_at_rest(Cluster& cluster) {
  Reader reader(cluster, nullptr);
  const Scenario& scenario = cluster.scenario;
  uint32_t io_types = 0;
  for (uint32_t slot = 0; slot < scenario.slot_count(); ++slot) {
    reader.read_totals(slot);
    if (slot >= scenario.actors.size()) continue;
    if (scenario.is_workload()) io_types |= 1U << scenario.actors[slot].backend_type;
    if (scenario.actors[slot].is_client) continue;
    reader.read_final_trace(slot);
    reader.read_statistics(slot);
    const Actor& actor = scenario.actors[slot];
    for (const Step& step : actor.steps)
      io_types |= (step.verb == Verb::kIo ? 1U : 0U) << actor.backend_type;
  }
  for (uint32_t type = 0; io_types >> type != 0; ++type) {
    if ((io_types >> type & 1) != 0) reader.read_io(type);
  }
}

void prepare_workload(Cluster& cluster, const RunOptions& options) {
  const Scenario& scenario = cluster.scenario;
  if (scenario.actors[0].copy_of == kNobody) {
    throw InputError("this is a workload, which only `waitlab run` takes");
  }
  cluster.disk.emplace(scenario.settings, cluster.choices.split(),
                       [&cluster] { cluster.spend_budget(); });
  uint64_t seed = options.seed;
  for (const Actor& client : scenario.actors) {
    if (client.copy_of == cluster.arrivals.size()) seed = scramble(seed + 1);
    cluster.arrivals.push_back({Choices(seed)});
  }
  if (options.long_run == nullptr) return;
  cluster.long_run = options.long_run;
  cluster.work_max = LongRun::kWorkMax;
  cluster.history.requests.resize(kFirstRequest + scenario.slot_count());
  cluster.long_run->start(cluster);
}

}  // namespace

Run simulate(const Scenario& scenario, const RunOptions& options) {
  std::optional<ReplayStrategy> replay;
  Strategy* strategy = options.strategy;
  if (strategy == nullptr && (!scenario.schedule.empty() || options.keep_account)) {
    strategy = &replay.emplace(scenario.schedule);
  }
  if (strategy != nullptr && scenario.slot_count() > kSearchThreadsMax) {
    throw InputError("a search takes at most 8 clients, processes and workers");
  }
  Engine& engine = Engine::instance();
  engine.reset({strategy, scenario.settings.weak_memory != 0, options.keep_account});

  Run run = {.features = options.subject->features};
  Cluster cluster(scenario, *options.subject, Choices(options.seed), run.history);
  cluster.keeps_notes = options.keep_notes;
  cluster.faults = scenario.settings.faults;
  cluster.status.resize(scenario.slot_count());
  run.history.calls.resize(scenario.slot_count());
  create_collector(cluster);
  if (scenario.is_workload()) prepare_workload(cluster, options);
  for (uint32_t slot = 0; slot < scenario.actors.size(); ++slot) {
    const auto body = scenario.actors[slot].is_client ? Backend::serve : run_script;
    run.history.calls[slot].reserve(64);
    engine.spawn(slot, 0, [&cluster, body, slot] { body(cluster, slot); });
  }
  engine.run();
  if (engine.is_too_long())
    cluster.exceeded_limit = "1,000,000 steps or 32,000 releases in one process";
  if (cluster.exceeded_limit != nullptr) {
    throw RunTooLong(std::string("the run is over the limit of ") + cluster.exceeded_limit);
  }
  if (!engine.hazard() && run.history.misconduct.empty()) {
    try {
      cluster.long_run != nullptr ? cluster.long_run->finish(cluster) : read_at_rest(cluster);
    } catch (const RunStopped&) {
      run.history.misconduct.push_back({Misconduct::Kind::kRaised, 0, "raises while being read"});
    }
  }
  run.schedule = engine.schedule();
  run.hazard = engine.hazard();
  run.account = engine.account();
  run.end_ns = engine.now_ns();
  return run;
}

uint64_t Run::digest() const {
  Digest digest;
  for (const Deviation& it : schedule) digest.add(it.decision, it.thread, it.step, it.value);
  for (const std::vector<Call>& calls : history.calls) {
    for (const Call& call : calls) {
      digest.add(call.kind, call.argument, call.when.began, call.last_clock_ns, call.label.owner);
    }
  }
  for (const TraceVisit& visit : history.trace_reads) {
    digest.add(visit.result, visit.read.lost_count, visit.read.next.position);
    for (const waitlab_record& it : visit.records) {
      digest.add(it.position, it.kind, it.scope, it.detail, it.timestamp_ns, it.value, it.link);
    }
  }
  for (const StatisticsVisit& visit : history.statistics_reads) {
    digest.add(visit.result, visit.read.reset_count);
    for (const auto& row : visit.rows) digest.add(row.event, row.calls, row.total_ns, row.max_ns);
  }
  for (const TotalsVisit& visit : history.totals_reads) {
    for (const auto& row : visit.rows) digest.add(row.event, row.total.calls, row.total.total_ns);
  }
  for (const IoVisit& visit : history.io_reads) {
    for (const waitlab_io_cell& cell : visit.cells) digest.add(cell.operation_count);
  }
  return digest.value();
}

std::string order_of(const Life& life) {
  std::string order;
  std::string_view previous;
  size_t repeats = 0;
  const auto end_repeats = [&] {
    if (repeats > 1) order += '*' + std::to_string(repeats);
  };
  for (const Note& note : life.notes) {
    if (note.kind != Note::Kind::kOrder) continue;
    if (note.text == previous && (note.text[0] == '~' || note.text == "<D")) {
      ++repeats;
      continue;
    }
    end_repeats();
    order.append(order.empty() ? "" : " ").append(note.text);
    previous = note.text;
    repeats = 1;
  }
  end_repeats();
  return order;
}

}  // namespace waitlab::sim
