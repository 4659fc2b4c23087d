// What a fault does to a process. Each is a file in faults/, and a line in sim/scenario/faults.h.
#pragma once

#include "sim/model/process.h"

namespace waitlab::sim {

struct Fault {
  Occasion occasion;
  bool (*can_strike)(Process& process) = nullptr;  // Null for always.
  void (*strike)(Process& process);
};

#define WAITLAB_DECLARE_FAULT(name, ...) extern const Fault name##_fault;
WAITLAB_MODEL_FAULTS(WAITLAB_DECLARE_FAULT)
#undef WAITLAB_DECLARE_FAULT

}  // namespace waitlab::sim
