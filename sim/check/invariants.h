// What must hold in every run, by name, and the rare states that a campaign must reach.
// docs/invariants.md explains each.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace waitlab::sim {

#define WAITLAB_INVARIANTS(X)                    \
  X(kErrnoPreserved, "errno-preserved")          \
  X(kWaitPublished, "wait-published")            \
  X(kNoReentry, "no-reentry")                    \
  X(kHooksChained, "hooks-chained")              \
  X(kHookIsQuiet, "hook-is-quiet")               \
  X(kNoError, "no-error")                        \
  X(kNoRace, "no-race")                          \
  X(kMemorySafe, "memory-safe")                  \
  X(kEveryoneFinishes, "everyone-finishes")      \
  X(kRecordIntact, "record-intact")              \
  X(kRecordsInOrder, "records-in-order")         \
  X(kRecordsConserved, "records-conserved")      \
  X(kRingIdentity, "ring-identity")              \
  X(kStatisticsTrue, "statistics-true")          \
  X(kRowOwnership, "row-ownership")              \
  X(kResetOnTarget, "reset-on-target")           \
  X(kTotalsTrue, "totals-true")                  \
  X(kSamplesConserved, "samples-conserved")      \
  X(kFlushPolicy, "flush-policy")                \
  X(kChargedOnce, "charged-once")                \
  X(kExactNeverWrong, "exact-never-wrong")       \
  X(kExactNeverAbstains, "exact-never-abstains") \
  X(kExecutionsTimed, "executions-timed")        \
  X(kNoCrash, "no-crash")

#define WAITLAB_PROBES(X)                                  \
  X(kRingOverwritten, "ring-overwritten")                  \
  X(kReaderLapped, "reader-lapped")                        \
  X(kRecordPending, "record-pending")                      \
  X(kStampWrapped, "stamp-wrapped")                        \
  X(kCursorResumed, "cursor-resumed")                      \
  X(kCursorOutlivedRing, "cursor-outlived-ring")           \
  X(kOrphanRead, "orphan-read")                            \
  X(kOrphanReclaimed, "orphan-reclaimed")                  \
  X(kOrphanSwept, "orphan-swept")                          \
  X(kStaleLoad, "stale-load")                              \
  X(kSignalInBeginHook, "signal-in-begin-hook")            \
  X(kSignalInEndHook, "signal-in-end-hook")                \
  X(kSignalInMarker, "signal-in-marker")                   \
  X(kWaitSuperseded, "wait-superseded")                    \
  X(kEndWithoutStart, "end-without-start")                 \
  X(kErrorEndedWait, "error-ended-wait")                   \
  X(kHookThrew, "hook-threw")                              \
  X(kHooksRemovedMidWait, "hooks-removed-mid-wait")        \
  X(kLevelChangedMidWait, "level-changed-mid-wait")        \
  X(kAttachRefused, "attach-refused")                      \
  X(kAttachRetried, "attach-retried")                      \
  X(kLockContended, "lock-contended")                      \
  X(kDiedMidWrite, "died-mid-write")                       \
  X(kSlotReused, "slot-reused")                            \
  X(kPidReused, "pid-reused")                              \
  X(kClockSteppedBack, "clock-stepped-back")               \
  X(kClockStalled, "clock-stalled")                        \
  X(kFlatOverflow, "flat-overflow")                        \
  X(kTrancheOverflow, "tranche-overflow")                  \
  X(kStatisticsBusy, "statistics-busy")                    \
  X(kOwnerLeftMidRead, "owner-left-mid-read")              \
  X(kRemoteResetObeyed, "remote-reset-obeyed")             \
  X(kResetRacedSuccessor, "reset-raced-successor")         \
  X(kTotalsBusy, "totals-busy")                            \
  X(kTotalsAfterReset, "totals-after-reset")               \
  X(kFlushRefused, "flush-refused")                        \
  X(kFlushTooSoon, "flush-too-soon")                       \
  X(kFlushOverdue, "flush-overdue")                        \
  X(kSampleWithoutOperations, "sample-without-operations") \
  X(kIoResetMissedPending, "io-reset-missed-pending")      \
  X(kWorkerWaited, "worker-waited")                        \
  X(kPortalShutDownLate, "portal-shut-down-late")          \
  X(kReferenceWrong, "reference-wrong")

#define WAITLAB_ENUMERATOR(enumerator, name) enumerator,
#define WAITLAB_NAME(enumerator, name) std::string_view(name),
enum class Invariant : uint8_t { WAITLAB_INVARIANTS(WAITLAB_ENUMERATOR) };
enum class Probe : uint8_t { WAITLAB_PROBES(WAITLAB_ENUMERATOR) };
inline constexpr std::array kInvariantNames = {WAITLAB_INVARIANTS(WAITLAB_NAME)};
inline constexpr std::array kProbeNames = {WAITLAB_PROBES(WAITLAB_NAME)};
#undef WAITLAB_ENUMERATOR
#undef WAITLAB_NAME
#undef WAITLAB_INVARIANTS
#undef WAITLAB_PROBES

using ProbeSet = uint64_t;
static_assert(kProbeNames.size() <= 64);
constexpr ProbeSet probe_bit(Probe probe) { return ProbeSet{1} << static_cast<int>(probe); }

struct Violation {
  Invariant invariant;
  std::string detail;

  [[nodiscard]] std::string_view name() const {
    return kInvariantNames[static_cast<size_t>(invariant)];
  }
};

struct Findings {
  // Only the first is kept, since the rest tend to follow from it.
  void violate(Invariant invariant, std::string detail) {
    if (!violation) violation = {invariant, std::move(detail)};
  }
  void reach(Probe probe, bool reached = true) { probes |= reached ? probe_bit(probe) : 0; }

  std::optional<Violation> violation;
  ProbeSet probes = 0;
};

}  // namespace waitlab::sim
