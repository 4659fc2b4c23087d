// The exact rule names the true owner, phase and query id, or nobody.
#include "sim/check/evidence.h"

namespace waitlab::sim {
namespace {

Verdict check_exact_never_wrong(const JudgedTrace& trace, Probes& probes) {
  Verdict verdict = Verdict::held();
  for (const Charge& charge : trace.exact->charges) {
    const Activity activity = trace.judge.cause(charge.backend, charge.row)->label.activity;
    probes.reach(Probe::kWorkerWaited, activity == Activity::kWorker);
    probes.reach(Probe::kPortalShutDownLate, activity == Activity::kPortalCleanup);
    if (charge.judgement == Judgement::kWrong) {
      return Verdict::violated("the exact rule misattributes " + trace.judge.wait_text(charge));
    }
    if (charge.judgement == Judgement::kUnjudged && verdict.is_held()) {
      verdict = Verdict::unchecked("a charge names a lost marker, whose cause is not certain");
    }
  }
  return verdict;
}

}  // namespace

Property exact_never_wrong() {
  return {"exact-never-wrong", [](const Evidence& evidence) {
            return evidence.each_trace(/*needs_exact_rule=*/true, [&](auto& it) {
              return check_exact_never_wrong(it, evidence.probes);
            });
          }};
}

}  // namespace waitlab::sim
