// A `process` dies in the middle of a call.
#include "sim/model/fault.h"

namespace waitlab::sim {

const Fault kill_fault = {
    .occasion = Occasion::kStep,
    // PostgreSQL restarts if a process dies holding a lock, which would leave nothing to check.
    .can_strike =
        [](Process& process) {
          const Engine& engine = Engine::instance();
          return process.is_mortal() && !engine.holds_lock() && engine.is_protected();
        },
    .strike =
        [](Process& /*process*/) {
          Engine::instance().remark("is killed");
          Engine::instance().jump_out(Process::kKilled);
        },
};

}  // namespace waitlab::sim
