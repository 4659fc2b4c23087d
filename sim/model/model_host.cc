#include "sim/model/model_host.h"

#include <bit>
#include <set>

#include "sim/model/backend.h"
#include "sim/model/leaks.h"
#include "sim/model/reader.h"
#include "sim/model/script.h"
#include "sim/scenario/generate.h"

namespace waitlab::sim {
namespace {

// A thread that watches a workload's server, until every client has left.
void watch_every(Cluster& cluster, ThreadId thread, Duration period, void (*look)(Cluster&)) {
  if (period.is_zero()) return;
  cluster.engine.spawn(thread, 0, [&cluster, period, look] {
    for (;;) {
      cluster.spend_budget();
      cluster.engine.block_until(cluster.engine.now_ns() + period.min_ns);
      uint32_t slot = 0;
      while (slot < cluster.scenario.actors.size() && !cluster.engine.is_running(slot)) ++slot;
      if (slot == cluster.scenario.actors.size()) return;
      look(cluster);
    }
  });
}

// As pg_wait_sampling does. It is a server process, and so is throttled with the rest.
void sample_processes(Cluster& cluster) {
  if (cluster.quota.read().runnable_at(cluster.engine.now_ns()) != cluster.engine.now_ns()) return;
  for (const Process* process : cluster.processes) {
    if (process != nullptr) cluster.log(process->sample());
  }
}

void poll_rings(Cluster& cluster) {
  for (uint32_t slot = 0; slot < cluster.kept_cursors.size(); ++slot) {
    Reader(cluster, nullptr).keep_trace(slot);
  }
}

// With everything at rest, these reads must equal the truth.
void read_at_rest(Cluster& cluster) {
  Reader reader(cluster, nullptr);
  const Scenario& scenario = cluster.scenario;
  std::set<uint32_t> io_types;
  for (uint32_t slot = 0, count = scenario.slot_count(); slot < count; ++slot) {
    reader.read_totals(slot);
    const Actor* actor = slot < scenario.actors.size() ? &scenario.actors[slot] : nullptr;
    if (scenario.is_workload())
      io_types.insert(actor ? actor->backend_type : kBackgroundWorkerType);
    if (scenario.runs_sql(slot)) continue;
    reader.keep_trace(slot);
    reader.read_statistics(slot);
    if (std::ranges::any_of(actor->process_steps, [](auto& it) { return is<process::Io>(it); })) {
      io_types.insert(actor->backend_type);
    }
  }
  for (const uint32_t type : io_types) reader.read_io(type);
}

void finish_history(Cluster& cluster, bool is_searched) {
  try {
    if (!cluster.engine.was_stopped()) read_at_rest(cluster);
  } catch (const RunStopped&) {
    cluster.log(Misconduct{"no-error", kNobody, "the subject fails while it is read at rest"});
  }
  cluster.rethrow();
  for (const Hazard& hazard : cluster.engine.hazards()) {
    constexpr std::array kProperties = {"no-race", "memory-safe", "everyone-finishes"};
    cluster.log(
        Misconduct{kProperties[static_cast<size_t>(hazard.kind)], hazard.thread, hazard.detail});
  }
  if (cluster.engine.was_stopped()) return void(cluster.log(CutShort{}));
  if (!is_searched || cluster.has_lost_frames) return;
  cluster.log(LeaksSought{});
  if (const Arena::Block* lost =
          find_leak(cluster.engine.memory().arena(), cluster.abandoned_states)) {
    cluster.log(Misconduct{"no-leak", lost->allocator,
                           "allocates " + std::to_string(lost->size) + " bytes at " +
                               lost->site.text() + ", and in the end nothing points to them"});
  }
}

// A name's number stands in for its event code.
constexpr uint32_t kFirstEventCode = 0x07000000;

void feed(const Row& row, Process& process) {
  if (!row.is_wait()) {
    return process.write_marker({.timestamp_ns = row.timestamp_ns,
                                 .value = row.value,
                                 .detail = static_cast<uint32_t>(row.depth),
                                 .kind = static_cast<uint8_t>(row.kind)});
  }
  int64_t start_ns = 0;
  if (__builtin_sub_overflow(row.timestamp_ns, row.value, &start_ns)) {
    throw InputError("the wait at seq " + std::to_string(row.seq) +
                     " starts before the clock does");
  }
  process.clock.hold(start_ns);
  process.start_wait(kFirstEventCode + row.name);
  process.clock.hold(row.timestamp_ns);
  process.end_wait();
}

}  // namespace

Scenario ModelHost::generate(Choices& choices, Focus focus) const {
  return generate_scenario(choices, focus);
}

Run ModelHost::play(const Scenario& scenario, const PlayOptions& options) {
  if (scenario.needs_real_server()) {
    throw InputError(
        "only a real server can play this scenario; name an extension with --extension");
  }
  WAITLAB_CHECK(!scenario.is_workload() || scenario.actors[0].copy_of != kNobody);
  Plan written = {.schedule = options.plan == nullptr ? scenario.schedule : Schedule()};
  std::unique_ptr<Strategy> planned;
  Strategy* strategy = options.strategy;
  if (scenario.settings.causal_order != 0) {
    if (const char* why = obstacle_to_causal_order(scenario)) throw InputError(why);
  }
  if (strategy != nullptr || options.plan != nullptr || !scenario.schedule.empty() ||
      options.keep_account) {
    if (scenario.slot_count() > kSearchThreadsMax) {
      throw OverLimit("a search takes at most 64 clients, processes and workers");
    }
    if (strategy == nullptr)
      planned = make_strategy(options.plan != nullptr ? *options.plan : written);
    if (strategy == nullptr) strategy = planned.get();
  }
  Cluster cluster(scenario, subject_, options, strategy);
  Engine& engine = cluster.engine;
  if (strategy == nullptr) cluster.log(AccessesUnwatched{});
  for (uint32_t slot = 0; slot < scenario.actors.size(); ++slot) {
    engine.spawn(slot, 0, [&cluster, slot] {
      cluster.scenario.runs_sql(slot) ? Backend::serve(cluster, slot) : run_script(cluster, slot);
    });
  }
  if (scenario.is_workload()) {
    watch_every(cluster, scenario.slot_count(), scenario.settings.sample_every, sample_processes);
    watch_every(cluster, scenario.slot_count() + 1, scenario.settings.poll_every, poll_rings);
  }
  engine.run();
  finish_history(cluster, /*is_searched=*/strategy != nullptr);
  return {
      std::move(cluster.history), engine.schedule(), engine.take_account(),
      engine.take_features(),     engine.now_ns(),   cluster.quota.read().throttled_period_count()};
}

Trace ModelHost::replay(const Trace& trace, uint32_t ring_records) const {
  const PlayOptions options = {.on_chapter = [](const History&) {}};
  Scenario scenario;
  scenario.actors = {{.is_client = false}};
  scenario.settings.max_tranches = 1;
  Trace held = {.names = trace.names};
  for (const BackendTrace& given : trace.backends) {
    // A ring that never fills behaves the same at any size.
    scenario.settings.ring_records =
        static_cast<uint32_t>(std::min<size_t>(ring_records, std::bit_ceil(given.rows.size())));
    Cluster cluster(scenario, subject_, options, nullptr);
    Process process(cluster, {.slot = 0, .backend_type = 1});
    try {
      process.start(WAITLAB_TRACE);
      for (const Row& row : given.rows) feed(row, process);
    } catch (const RunStopped&) {
      cluster.rethrow();
    }
    const visit::Trace* ring = Reader(cluster, &process).read_trace(0, {}, 0);
    WAITLAB_CHECK(ring != nullptr);
    std::vector<Row>& rows = held.backends.emplace_back(BackendTrace{given.pid}).rows;
    for (const waitlab_record& record : ring->records) {
      Row& row = rows.emplace_back(given.rows.at(record.position));
      row.kind = static_cast<RecordKind>(record.kind);
      row.timestamp_ns = record.timestamp_ns;
      row.value = record.value;
      row.is_wait() ? void(row.name = record.detail - kFirstEventCode)
                    : void(row.depth = static_cast<int32_t>(record.detail));
    }
  }
  return held;
}

}  // namespace waitlab::sim
