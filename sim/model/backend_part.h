// What each part of a backend starts from.
#pragma once

#include "sim/model/session.h"

namespace waitlab::sim {

// An SQL error is a C++ exception between the model's own frames; the subject's are never on the
// stack then.
struct SqlError {
  std::string sqlstate;
};

// A FATAL error, which nothing catches short of the backend's exit.
struct Termination {
  const char* sqlstate = "57P01";
};

// The caller handles it outside the catch block, inside which no fiber may be switched.
template <typename Work>
std::optional<SqlError> error_of(Work work) {
  try {
    work();
    return std::nullopt;
  } catch (const SqlError& error) {
    return error;
  }
}

struct Backend;

// A part owns its state, and reaches the other parts through the backend.
class BackendPart {
 public:
  BackendPart(Backend& backend, Session& session)
      : backend_(backend),
        session_(session),
        process_(session.process),
        cluster_(process_.cluster) {}

 protected:
  [[nodiscard]] int64_t now_ns() const { return process_.clock.now_ns(); }
  [[nodiscard]] bool is_worker() const { return process_.state.leader_pid != 0; }
  [[nodiscard]] const Statement& statement_at(uint32_t index) const {
    return cluster_.scenario.statements[index];
  }
  // Ends the run with no verdict. `what` completes "the run is over the limit of".
  [[noreturn]] void refuse(const char* what) const { cluster_.engine.exceed(what); }
  void wake(const std::vector<ThreadId>& threads) {
    for (const ThreadId thread : threads) cluster_.engine.wake(thread, now_ns());
  }

  Backend& backend_;
  Session& session_;
  Process& process_;
  Cluster& cluster_;
};

}  // namespace waitlab::sim
