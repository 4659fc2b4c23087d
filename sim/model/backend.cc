#include "sim/model/backend.h"

#include "sim/model/reader.h"

namespace waitlab::sim {

void Backend::serve(Cluster& cluster, uint32_t slot) {
  const Actor& client = cluster.scenario.actors[slot];
  Backend backend(cluster, {.slot = slot, .backend_type = client.backend_type});
  Process& process = backend.session.process;
  process.start(static_cast<waitlab_level>(cluster.scenario.settings.capture));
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
}

void Backend::shut_down() {
  Process& process = session.process;
  Cluster& cluster = process.cluster;
  session.observe(false);
  process.state.reading = false;
  process.end_session();
  process.state.exiting = true;
  process.label = {};
  transaction.abort_if_open();

  Reader reader(cluster, nullptr);
  const bool ring_outlives_it = cluster.has(WAITLAB_HAS_ORPHANS);
  if (!ring_outlives_it || cluster.scenario.is_workload()) process.flush();
  // Nobody else reads a workload's statistics.
  if (cluster.scenario.is_workload()) reader.read_statistics(process.slot());
  if (!ring_outlives_it) reader.keep_trace(process.slot());
  process.exit();
  if (ring_outlives_it) reader.keep_trace(process.slot());
}

}  // namespace waitlab::sim
