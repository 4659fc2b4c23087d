// The rare states that a campaign must reach. docs/properties.md says what they are for.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace waitlab::sim {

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
enum class Probe : uint8_t { WAITLAB_PROBES(WAITLAB_ENUMERATOR) };
inline constexpr std::array kProbeNames = {WAITLAB_PROBES(WAITLAB_NAME)};

using ProbeSet = uint64_t;
static_assert(kProbeNames.size() <= 64);
constexpr ProbeSet probe_bit(Probe probe) { return ProbeSet{1} << static_cast<int>(probe); }

struct Probes {
  void reach(Probe probe, bool reached = true) { set |= reached ? probe_bit(probe) : 0; }

  ProbeSet set = 0;
};

}  // namespace waitlab::sim
