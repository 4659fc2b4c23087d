// How the subject behaved during its calls, whatever it recorded.
#include "sim/check/checkers.h"

namespace waitlab::sim {
namespace {

void check_call(const Call& call, const std::string& who, Findings& findings) {
  const bool is_start = call.kind == CallKind::kStartWait;
  const auto violate = [&](Invariant invariant, const char* what) {
    findings.violate(invariant,
                     who + (is_start ? "'s start of a wait " : "'s end of a wait ") + what);
  };
  if (call.reentered_hook) violate(Invariant::kNoReentry, "entered a hook that was running");
  if (call.changed_errno) violate(Invariant::kErrnoPreserved, "changed errno");
  if (call.wrong_wait_word) violate(Invariant::kWaitPublished, "left the wrong event published");
  if (call.broke_chain || (call.clock_is_late && call.read_clock)) {
    violate(Invariant::kHooksChained, "did not call a chained hook once, and in its turn");
  }
}

void probe_call(const Call& call, Findings& findings) {
  findings.reach(Probe::kSignalInBeginHook, call.interrupted && call.kind == CallKind::kStartWait);
  findings.reach(Probe::kSignalInEndHook, call.interrupted && call.kind == CallKind::kEndWait);
  findings.reach(Probe::kSignalInMarker,
                 call.interrupted && call.kind == CallKind::kObserve && call.read_clock);
  findings.reach(Probe::kHookThrew, call.hook_threw);
  findings.reach(Probe::kLockContended, call.blocked);
  findings.reach(Probe::kDiedMidWrite,
                 call.when.returned == kNeverTick && call.kind == CallKind::kStartWait);
}

}  // namespace

void check_conduct(const Evidence& evidence, Findings& findings) {
  const Run& run = evidence.run;
  for (const Misconduct& misconduct : run.history.misconduct) {
    constexpr std::array kInvariants = {Invariant::kHookIsQuiet, Invariant::kNoError,
                                        Invariant::kMemorySafe};
    findings.violate(kInvariants[static_cast<size_t>(misconduct.kind)],
                     evidence.scenario.slot_name(misconduct.slot) + ' ' + misconduct.detail);
  }
  if (run.hazard) {
    constexpr std::array kInvariants = {Invariant::kNoRace, Invariant::kMemorySafe,
                                        Invariant::kEveryoneFinishes};
    findings.violate(kInvariants[static_cast<size_t>(run.hazard->kind)],
                     evidence.scenario.slot_name(run.hazard->thread) + ' ' + run.hazard->detail);
  }
  for (uint32_t slot = 0; slot < run.history.calls.size(); ++slot) {
    const std::string who = evidence.scenario.slot_name(slot);
    for (const Call& call : run.history.calls[slot]) {
      check_call(call, who, findings);
      probe_call(call, findings);
    }
  }
  for (const Deviation& deviation : run.schedule) {
    findings.reach(Probe::kStaleLoad, deviation.decision == Decision::kStale);
    findings.reach(Probe::kClockStalled, deviation.decision == Decision::kStall);
  }
}

}  // namespace waitlab::sim
