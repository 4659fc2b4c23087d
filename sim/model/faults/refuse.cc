// An allocation returns null.
#include "sim/model/fault.h"

namespace waitlab::sim {

const Fault refuse_fault = {
    .occasion = Occasion::kAllocation,
    .strike =
        [](Process& process) {
          Engine::instance().remark("the allocation is refused");
          process.refuses_allocation = true;
        },
};

}  // namespace waitlab::sim
