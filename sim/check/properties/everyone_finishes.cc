// Nobody is told to retry with no writer about. The host reports spinning, deadlocks and hangs.
#include "sim/check/evidence.h"

namespace waitlab::sim {
namespace {

// When the last write began that would have made good an earlier one that was left unfinished.
Tick last_repair(const SlotTruth& truth, const Visit& visit) {
  Tick began = 0;
  for (const Tenancy& tenancy : truth.tenancies) {
    if (tenancy.starts.before(visit.in_slot())) began = tenancy.starts.began;
  }
  if (is<visit::Statistics>(visit.what)) return began;
  began = 0;
  for (const Entry& wait : truth.lifetime.waits) {
    if (wait.is_required() && wait.settled < visit.in_slot().began) began = wait.born();
  }
  return began;
}

Verdict check_everyone_finishes(const Evidence& evidence) {
  for (const Visit* visit : evidence.visits) {
    if (visit->result != WAITLAB_BUSY || !is<visit::Statistics, visit::Totals>(visit->what))
      continue;
    evidence.probes.reach(is<visit::Totals>(visit->what) ? Probe::kTotalsBusy
                                                         : Probe::kStatisticsBusy);
    if (!visit->saw_stale &&
        !evidence.overlaps_a_call(*visit, last_repair(evidence.slots[visit->slot], *visit))) {
      return evidence.about(*visit, "is told to retry, though nobody was writing");
    }
  }
  return Verdict::held();
}

}  // namespace

Property everyone_finishes() { return {"everyone-finishes", check_everyone_finishes}; }

}  // namespace waitlab::sim
