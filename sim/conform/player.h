// Plays a staged scenario against pg_waitlab in a real server.
#pragma once

#include "hooks/trace/trace.h"
#include "sim/live/staging/staging.h"

namespace waitlab::sim {

struct Performance {
  struct Client {
    int32_t pid = 0;
    std::vector<std::string> replies;  // In the notation of docs/server.md.
  };

  std::string failure;  // Such as a crash. Then there is nothing else.
  std::vector<Client> clients;
  Trace trace;  // Of those clients' backends and their workers, as pg_waitlab exported it.
};

// It may be used on both sides of a fork. Failures of its own are InputErrors.
class Player {
 public:
  explicit Player(const live::PgConfig& server);

  [[nodiscard]] live::Staging stage(const live::Rehearsal& model) const;
  Performance play(const live::Staging& staging);

 private:
  live::Rig rig_;
  live::Preparation preparation_;
  live::StagingOptions options_;
};

}  // namespace waitlab::sim
