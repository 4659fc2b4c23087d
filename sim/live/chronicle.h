// Writes the history of a run, and its account, from the runtime's log.
#pragma once

#include "sim/history/host.h"
#include "sim/live/narrator.h"
#include "sim/live/sql_script.h"

namespace waitlab::sim::live {

// By LiveFault.
inline constexpr std::array<FaultId, kLiveFaultCount> kLiveFaultIds = {
    fault_named("cancel"), fault_named("terminate"), fault_named("hang-up"),
    fault_named("reload"), fault_named("timeout"),   fault_named("refuse"),
    fault_named("raise"),  fault_named("exhaust")};

struct ChronicleSources {
  const Scenario& scenario;
  const AnnotatedScript& script;
  const Playback& playback;
  std::shared_ptr<const std::vector<ServerWait>> earlier_waits;
  Narrator& narrator;
  bool keeps_account;
};

// Throws InputError if the run met something that the runtime cannot make deterministic.
Run chronicle(const ChronicleSources& sources);

}  // namespace waitlab::sim::live
