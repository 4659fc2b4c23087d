// A model of a PostgreSQL backend. The order of its events follows from its state, as the real
// one's does, and it labels each wait with its true owner as it causes it.
#pragma once

#include "sim/model/held_locks.h"
#include "sim/model/listener.h"
#include "sim/model/portals.h"
#include "sim/model/protocol.h"
#include "sim/model/socket.h"
#include "sim/model/transaction.h"
#include "sim/model/two_phase.h"
#include "sim/model/waiter.h"
#include "sim/model/workers.h"

namespace waitlab::sim {

struct Backend {
  Backend(Cluster& cluster, Process::Options options) : session(cluster, options) {}

  // Serves the client in this slot until it disconnects.
  static void serve(Cluster& cluster, uint32_t slot);
  void shut_down();

  Session session;
  Socket socket{*this, session};
  Protocol protocol{*this, session};
  Portals portals{*this, session};
  Statements statements{*this, session};
  Transaction transaction{*this, session};
  TwoPhase two_phase{*this, session};
  Listener listener{*this, session};
  HeldLocks locks{*this, session};
  Waiter waiter{*this, session};
  Workers workers{*this, session};
};

}  // namespace waitlab::sim
