// The clock repeats its last reading.
#include "sim/model/fault.h"

namespace waitlab::sim {

const Fault stall_fault = {
    .occasion = Occasion::kClockRead,
    .strike = [](Process& process) { process.clock.hold(); },
};

}  // namespace waitlab::sim
