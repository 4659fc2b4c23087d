// A leader's parallel workers, and a worker's life.
#pragma once

#include "sim/model/backend_part.h"

namespace waitlab::sim {

class Workers : BackendPart {
 public:
  using BackendPart::BackendPart;

  // Returns when they have executed. They exit in their own time, until join().
  void run(const action::Parallel& parallel, bool is_for_utility);
  void join();
  // This backend's or, in a worker, its leader's.
  void lose_client();
  [[nodiscard]] bool are_launched() const { return crew_ != nullptr; }

  bool are_allowed = false;  // Not where the executor may be suspended.

 private:
  // What a leader and its workers know of each other.
  struct Crew {
    uint32_t executing_count = 0;
    uint32_t alive_count = 0;
    std::string error;
    bool is_client_gone = false;
  };
  struct WorkOrder {
    const Statement* statement;
    std::shared_ptr<SharedState<Crew>> crew;
    uint32_t leader_slot;
    int32_t leader_pid;
    Owner execution;
    waitlab_level level;
    bool is_for_utility;  // Then it does its job without an executor.
    int64_t clock_lead_ns;
  };

  void launch(const action::Parallel& parallel, bool is_for_utility);
  void work(const WorkOrder& order);
  [[nodiscard]] int64_t cost(int64_t usual_ns) const {
    return cluster_.options.is_work_instant ? 0 : usual_ns;
  }

  std::shared_ptr<SharedState<Crew>> crew_;
  const WorkOrder* order_ = nullptr;  // In a worker.
};

}  // namespace waitlab::sim
