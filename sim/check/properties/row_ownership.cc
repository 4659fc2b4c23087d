// A process has statistics just when it should, and no row is under the wrong owner or event.
#include "sim/check/resets.h"

namespace waitlab::sim {
namespace {

std::string check_presence(const Evidence& evidence, const Visit& visit,
                           const visit::Statistics& got) {
  bool may_be_seen = false;
  for (const Tenancy& tenancy : evidence.slots[visit.slot].tenancies) {
    if (!tenancy.is_of(got.owner) || !tenancy.may_be_seen_by(visit)) continue;
    may_be_seen = true;
    evidence.probes.reach(Probe::kOwnerLeftMidRead, tenancy.ends.overlaps(visit.in_slot()));
    const bool is_denied = visit.result != WAITLAB_OK && visit.result != WAITLAB_BUSY;
    if (is_denied && tenancy.must_be_seen_by(visit)) return "finds no statistics";
  }
  return visit.result == WAITLAB_OK && !may_be_seen ? "finds statistics for a process that has none"
                                                    : "";
}

Verdict check_row_ownership(const Evidence& evidence) {
  Verdict verdict = evidence.each_visit<visit::Statistics>(
      "no statistics were read",
      [&](auto& visit, auto& got) { return check_presence(evidence, visit, got); });
  const auto check_rows = [&](const Visit& visit, const visit::Statistics& got, const Tenancy& of) {
    const auto waits =
        std::span(of.counted.waits).first(of.counted.born_before(visit.in_slot().returned));
    for (const waitlab_event_statistics& row : got.rows) {
      const bool waited = of.counted.earlier.find(row.event) != nullptr ||
                          std::ranges::find(waits, row.event, &Entry::detail) != waits.end();
      if (waited && std::ranges::count(got.rows, row.event, &waitlab_event_statistics::event) == 1)
        continue;
      return Verdict::violated("has a row for " + evidence.scenario.events.label_of(row.event) +
                               " that is not this owner's");
    }
    return Verdict::held();
  };
  verdict.merge(each_statistics_read(evidence, check_rows));
  return verdict;
}

}  // namespace

Property row_ownership() { return {"row-ownership", check_row_ownership}; }

}  // namespace waitlab::sim
