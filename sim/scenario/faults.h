// The faults that a search may inject. docs/contributing.md says how to add one.
#pragma once

#include <array>
#include <string_view>

#include "sim/engine/plan.h"

namespace waitlab::sim {

// What a generated scenario is about.
enum class Focus : uint8_t {
  kEverything,  // One of the others.
  kRing,
  kHooks,
  kLifecycle,
  kStatistics,
  kIo,
  kServer,  // An exchange, with processes that read beside it.
};

// The fuzz targets have the same names.
inline constexpr std::array<std::string_view, 7> kFocusNames = {
    "run", "ring", "hooks", "lifecycle", "statistics", "io", "server"};

// Its name, which is that of its file in sim/model/faults; the scenarios that draw it most often;
// and its Plan::FaultGaps. Where two can strike at once, the later one is offered first.
#define WAITLAB_MODEL_FAULTS(X)     \
  X(signal, kHooks, 12, 40, 128)    \
  X(kill, kLifecycle, 60, 128, 500) \
  X(refuse, kLifecycle, 2, 2, 4)    \
  X(stall, kLifecycle, 2, 6, 20)    \
  X(rewind, kLifecycle, 3, 8, 20)   \
  X(sink, kHooks, 12, 40, 128)      \
  X(hoist, kHooks, 1, 2, 6)

// Those of a real server, which also has refuse. sim/live/runtime/faults.cc offers them.
#define WAITLAB_LIVE_FAULTS(X) \
  X("cancel", 20, 60, 300)     \
  X("terminate", 40, 120, 600) \
  X("hang-up", 40, 120, 600)   \
  X("reload", 40, 150, 600)    \
  X("timeout", 10, 40, 200)    \
  X("raise", 4, 15, 60)        \
  X("exhaust", 1, 2, 3)

struct FaultKind {
  std::string_view name;
  Focus favoured_by;
  Plan::FaultGaps gaps;
};

#define WAITLAB_FAULT_KIND(name, focus, ...) FaultKind{#name, Focus::focus, {__VA_ARGS__}},
#define WAITLAB_LIVE_FAULT_KIND(name, ...) FaultKind{name, Focus::kServer, {__VA_ARGS__}},
inline constexpr std::array kFaults = {WAITLAB_MODEL_FAULTS(WAITLAB_FAULT_KIND)
                                           WAITLAB_LIVE_FAULTS(WAITLAB_LIVE_FAULT_KIND)};
inline constexpr FaultId kModelFaultCount =
    static_cast<FaultId>(std::array{WAITLAB_MODEL_FAULTS(WAITLAB_FAULT_KIND)}.size());
#undef WAITLAB_FAULT_KIND
#undef WAITLAB_LIVE_FAULT_KIND
static_assert(kFaults.size() <= kFaultsMax);

using FaultSet = uint32_t;  // A bit for each FaultId, which is an index into kFaults.

consteval FaultId fault_named(std::string_view name) {
  FaultId id = 0;
  while (kFaults.at(id).name != name) ++id;
  return id;
}

}  // namespace waitlab::sim
