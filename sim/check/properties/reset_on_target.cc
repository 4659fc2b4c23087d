// A reset reaches its target, and nobody else.
#include "sim/check/resets.h"

namespace waitlab::sim {
namespace {

Verdict check_reset_on_target(const Evidence& evidence) {
  for (const Visit* request : evidence.visits) {
    const auto* reset = as<visit::Reset>(request->what);
    if (reset == nullptr || reset->owner.pid == 0) continue;
    for (const Tenancy& tenancy : evidence.slots[request->slot].tenancies) {
      evidence.probes.reach(
          Probe::kResetRacedSuccessor,
          !tenancy.is_of(reset->owner) && tenancy.starts.overlaps(request->in_slot()));
    }
  }
  const auto check_count = [&](const Visit& visit, const visit::Statistics& got,
                               const Tenancy& of) {
    const Resets resets(evidence, of, visit);
    const uint64_t count = got.read.reset_count;
    if (!resets.count.hold(count))
      return Verdict::violated("has the reset count at " + resets.count.against(count));
    if (resets.starts.empty())
      return Verdict::violated("counts a reset that cannot have been obeyed yet");
    evidence.probes.reach(Probe::kRemoteResetObeyed, count > resets.own_count_max);
    return Verdict::held();
  };
  return each_statistics_read(evidence, check_count);
}

}  // namespace

Property reset_on_target() { return {"reset-on-target", check_reset_on_target}; }

}  // namespace waitlab::sim
