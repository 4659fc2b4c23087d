// The clock steps back 5 ms.
#include "sim/model/fault.h"

namespace waitlab::sim {

const Fault rewind_fault = {
    .occasion = Occasion::kClockRead,
    .strike = [](Process& process) { process.clock.step(-5'000'000); },
};

}  // namespace waitlab::sim
