// A signal arrives as a call ends, and the compiler has lowered its guard before the work was done.
#include "sim/model/fault.h"

namespace waitlab::sim {

const Fault hoist_fault = {
    .occasion = Occasion::kReturn,
    .can_strike =
        [](Process& process) {
          return signal_fault.can_strike(process) &&
                 process.private_stores.can_move(PrivateStores::Move::kHoist);
        },
    .strike =
        [](Process& process) {
          Engine::instance().remark("a store to its own state is made ahead of earlier ones");
          process.private_stores.hold_back(PrivateStores::Move::kHoist);
          signal_fault.strike(process);
          process.private_stores.let_go();
        },
};

}  // namespace waitlab::sim
