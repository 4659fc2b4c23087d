// A signal arrives, and the compiler has put off the call's latest stores to its own state.
#include "sim/model/fault.h"

namespace waitlab::sim {

const Fault sink_fault = {
    .occasion = Occasion::kBetweenBarriers,
    .can_strike =
        [](Process& process) {
          return signal_fault.can_strike(process) &&
                 process.private_stores.can_move(PrivateStores::Move::kSink);
        },
    .strike =
        [](Process& process) {
          Engine::instance().remark(
              "the stores to its own state since the last barrier are put off");
          process.private_stores.hold_back(PrivateStores::Move::kSink);
          signal_fault.strike(process);
          process.private_stores.let_go();
        },
};

}  // namespace waitlab::sim
