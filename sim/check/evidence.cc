#include "sim/check/evidence.h"

namespace waitlab::sim {

bool Evidence::overlaps_a_call(const Visit& visit, Tick last_write) const {
  return std::ranges::any_of(history.events, [&](const Event& event) {
    const Call* call = as<Call>(event);
    if (call == nullptr || call->slot != visit.slot) return false;
    const bool is_made_good = call->when.returned == kNeverTick && call->when.began < last_write;
    return !is_made_good && call->when.overlaps(visit.in_slot());
  });
}

Verdict Evidence::about(const Visit& visit, Verdict verdict) const {
  if (!verdict.is_violated()) return verdict;
  const std::string whose =
      visit.reader == kNobody ? "the last" : scenario.slot_name(visit.reader) + "'s";
  const std::string what =
      is<visit::Io>(visit.what) ? "the I/O histograms" : scenario.slot_name(visit.slot);
  return Verdict::violated(whose + " read of " + what + ' ' + verdict.detail);
}

}  // namespace waitlab::sim
