#include "sim/model/backend.h"

#include "sim/model/reader.h"

namespace waitlab::sim {

void Backend::serve(Cluster& cluster, uint32_t slot) {
  const Actor& client = cluster.scenario.actors[slot];
  Backend backend(cluster, {.slot = slot, .backend_type = client.backend_type});
  Process& process = backend.session.process;
  const auto level = static_cast<waitlab_level>(cluster.scenario.settings.capture);
  const bool starts_late = cluster.scenario.settings.spans_as_patch != 0;
  if (starts_late) backend.session.level_from_first_analysis = level;
  process.start(starts_late ? WAITLAB_OFF : level);
  // Starting up reads the catalogs, in a transaction.
  backend.transaction.start_command();
  backend.transaction.commit();
  backend.protocol.ready_for_query();
  process.state.serving = true;
  backend.session.observe(true);

  backend.socket.connect(client);
  while (const Message* message = backend.socket.read_message()) {
    backend.protocol.handle(*message);
    if (backend.socket.has_lost_sync() || backend.protocol.is_terminated()) break;
  }
  backend.shut_down();
  backend.locks.check_for_standstill();
}

void Backend::shut_down() {
  Process& process = session.process;
  Cluster& cluster = process.cluster;
  session.observe(false);
  process.state.reading = false;
  process.end_session();
  process.state.exiting = true;
  process.label = {};
  Reader reader(cluster, nullptr);
  // The reference patch leaves its ring before the abort.
  const bool ends_early = cluster.scenario.settings.spans_as_patch != 0;
  if (ends_early) process.flush(), reader.keep_trace(process.slot());
  transaction.abort_if_open();
  listener.leave();

  const bool ring_outlives_it = cluster.has(WAITLAB_HAS_ORPHANS);
  if (!ring_outlives_it || cluster.scenario.is_workload()) process.flush();
  // Nobody else reads a workload's statistics.
  if (cluster.scenario.is_workload()) reader.read_statistics(process.slot());
  if (!ends_early && !ring_outlives_it) reader.keep_trace(process.slot());
  process.exit();
  if (!ends_early && ring_outlives_it) reader.keep_trace(process.slot());
}

}  // namespace waitlab::sim
