// Once the faults are over, a connection that they did not end can run a statement.
#include "sim/check/evidence.h"

namespace waitlab::sim {
namespace {

Verdict check_stays_usable(const Evidence& evidence) {
  if (!evidence.server.has_fault_struck) return Verdict::nothing_to_check("no fault struck");
  Verdict verdict = Verdict::nothing_to_check("none was left");
  for (const Answer* answer : evidence.server.answers) {
    // Class 57 is a cancellation or a termination, which the scenario itself may have asked for.
    if (answer->role != Answer::Role::kProbe || answer->sqlstate.starts_with("57")) continue;
    verdict.merge(answer->sqlstate.empty()
                      ? Verdict::held()
                      : Verdict::violated(evidence.scenario.slot_name(answer->slot) + "'s " +
                                          answer->sql +
                                          " fails after the fault has passed: " + answer->message));
  }
  return verdict;
}

}  // namespace

Property stays_usable() { return {"stays-usable", check_stays_usable}; }

}  // namespace waitlab::sim
