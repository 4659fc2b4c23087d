// Plays a staged scenario against a server.
#pragma once

#include "hooks/trace/trace.h"
#include "sim/conform/staging.h"
#include "sim/conform/throwaway_server.h"
#include "sim/conform/wire.h"

namespace waitlab::sim {

struct Performance {
  struct Client {
    int32_t pid = 0;
    std::vector<std::string> replies;  // In the notation of docs/server.md.
  };

  std::vector<Client> clients;
  Trace trace;  // Of those clients' backends and their workers, as pg_waitlab exported it.
};

class Player {
 public:
  // Creates pg_waitlab's SQL objects and the staging schema.
  explicit Player(const ThrowawayServer& server);

  [[nodiscard]] const std::map<std::string, uint32_t>& oids() const { return oids_; }
  // Throws InputError if the server fails, or a client is left waiting for a minute.
  Performance play(const Staging& staging);

 private:
  Connection& watcher(size_t client);

  const ThrowawayServer& server_;
  // Untraced sessions, one for each client, that watch its backend and interrupt it.
  std::vector<std::unique_ptr<Connection>> watchers_;
  std::map<std::string, uint32_t> oids_;
};

}  // namespace waitlab::sim
