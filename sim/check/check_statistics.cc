// What readers of statistics were given. At rest that must equal the truth; beside a writer, each
// field is bounded by what must have been counted and what may have been.
#include <algorithm>

#include "sim/check/checkers.h"
#include "sim/check/tally.h"

namespace waitlab::sim {
namespace {

bool is_same_owner(waitlab_owner a, waitlab_owner b) {
  return a.pid == b.pid && a.start_time == b.start_time;
}

// The resets that a read may reflect. Each emptied the table just before some wait.
struct Resets {
  std::vector<bool> may_start_at;
  size_t start_min = 0;
  Bounds count;
  uint64_t own_count_max = 0;
};

Resets possible_resets(const Evidence& evidence, const Tenancy& tenancy, const Visit& visit) {
  const std::vector<Entry>& waits = tenancy.waits;
  Resets resets = {.may_start_at = std::vector<bool>(waits.size() + 1)};
  for (const Tenancy::OwnReset& reset : tenancy.own_resets) {
    if (reset.when.began > visit.when.returned) continue;
    const bool certain = reset.when.before(visit.when) && !visit.saw_stale;
    resets.may_start_at[reset.wait_count] = true;
    resets.count.add(1, certain);
    if (certain) resets.start_min = reset.wait_count;
  }
  resets.own_count_max = resets.count.max;

  bool obeyed_any = false;
  for (const ResetVisit& request : evidence.run.history.resets) {
    const bool is_aimed_here =
        request.owner.pid == 0 || is_same_owner(request.owner, tenancy.owner);
    if (!is_aimed_here || request.when.began > visit.when.returned ||
        request.when.returned < tenancy.starts.began) {
      continue;
    }
    // It is obeyed as a wait is counted: none counted before it, and no later than the first after.
    const size_t first = count_settled_before(waits, request.when.began);
    size_t last = count_born_before(waits, request.when.returned);
    while (last < waits.size() && !waits[last].is_required()) ++last;
    if (evidence.slots[visit.slot].saw_stale) last = waits.size();
    for (size_t i = first; i <= last && i < waits.size(); ++i) resets.may_start_at[i] = true;
    ++resets.count.max;
    if (last < waits.size() && waits[last].settled < visit.when.began && !visit.saw_stale &&
        !request.saw_stale && tenancy.starts.before(request.when)) {
      obeyed_any = true;
      resets.start_min = std::max(resets.start_min, first);
    }
  }
  resets.count.min += obeyed_any ? 1 : 0;
  return resets;
}

void compare_rows(const Evidence& evidence, const StatisticsVisit& visit, const Tally& tally,
                  Findings& findings) {
  const auto expect = [&](const Bounds& bounds, uint64_t value, const char* field, uint32_t event) {
    if (bounds.hold(value) || findings.violation) return;
    findings.violate(Invariant::kStatisticsTrue,
                     std::string("has ") + field +
                         (event == 0 ? "" : " of " + evidence.scenario.events.label_of(event)) +
                         " at " + bounds.against(value));
  };
  const auto rows_of = [&](uint32_t event) {
    return std::count_if(visit.rows.begin(), visit.rows.end(),
                         [&](const waitlab_event_statistics& row) { return row.event == event; });
  };
  for (const waitlab_event_statistics& row : visit.rows) {
    const Counts* counts = tally.find(row.event);
    if (counts == nullptr || rows_of(row.event) != 1) {
      return findings.violate(Invariant::kRowOwnership,
                              "has a row for " + evidence.scenario.events.label_of(row.event) +
                                  " that is not this owner's");
    }
    expect(counts->calls, row.calls, "the calls", row.event);
    expect(counts->total_ns, row.total_ns, "the total", row.event);
    expect(counts->max_ns, row.max_ns, "the maximum", row.event);
    for (size_t bucket = 0; bucket < WAITLAB_BUCKET_COUNT; ++bucket) {
      expect(counts->buckets[bucket], row.buckets[bucket], "a bucket", row.event);
    }
  }
  for (const Counts& counts : tally.rows) {
    if (rows_of(counts.event) == 0) expect(counts.calls, 0, "the calls", counts.event);
  }
  expect(tally.flat_overflow.calls, visit.read.flat_overflow_count, "flat overflows", 0);
  expect(tally.lwlock_overflow.calls, visit.read.lwlock_overflow_count, "LWLock overflows", 0);
}

Findings check_against(const Evidence& evidence, const StatisticsVisit& visit,
                       const Tenancy& tenancy) {
  Findings findings;
  const Resets resets = possible_resets(evidence, tenancy, visit);
  if (!resets.count.hold(visit.read.reset_count)) {
    findings.violate(Invariant::kResetOnTarget,
                     "has the reset count at " + resets.count.against(visit.read.reset_count));
    return findings;
  }
  findings.violate(Invariant::kResetOnTarget, "counts a reset that cannot have been obeyed yet");
  const size_t certain =
      visit.saw_stale ? 0 : count_settled_before(tenancy.waits, visit.when.began);
  const size_t possible = count_born_before(tenancy.waits, visit.when.returned);
  for (size_t start = resets.start_min; start <= possible && findings.violation; ++start) {
    if (visit.read.reset_count == 0 ? start != 0 : !resets.may_start_at[start]) continue;
    findings = {};
    const Tally tally(tenancy.waits, {start, start, certain, possible},
                      evidence.scenario.settings.max_tranches);
    compare_rows(evidence, visit, tally, findings);
  }
  findings.reach(Probe::kRemoteResetObeyed, visit.read.reset_count > resets.own_count_max);
  findings.reach(Probe::kFlatOverflow, visit.read.flat_overflow_count != 0);
  findings.reach(Probe::kTrancheOverflow, visit.read.lwlock_overflow_count != 0);
  return findings;
}

void check_statistics_visit(const Evidence& evidence, const StatisticsVisit& visit,
                            Findings& findings) {
  Findings best;
  if (visit.result == WAITLAB_OK) {
    best.violate(Invariant::kRowOwnership, "finds statistics for a process that has none");
  } else if (visit.result == WAITLAB_BUSY) {
    best.reach(Probe::kStatisticsBusy);
    Tick last_claim = 0;
    for (const Tenancy& tenancy : evidence.slots[visit.slot].tenancies) {
      if (tenancy.starts.before(visit.when)) last_claim = tenancy.starts.began;
    }
    if (!visit.saw_stale && !overlaps_a_call(evidence.run, visit, last_claim)) {
      best.violate(Invariant::kEveryoneFinishes, "is told to retry, though nobody was writing");
    }
  }
  for (const Tenancy& tenancy : evidence.slots[visit.slot].tenancies) {
    if (!is_same_owner(tenancy.owner, visit.owner) || !tenancy.may_be_seen_by(visit)) continue;
    findings.reach(Probe::kOwnerLeftMidRead, tenancy.ends.overlaps(visit.when));
    if (visit.result == WAITLAB_OK) {
      if (best.violation) best = check_against(evidence, visit, tenancy);
    } else if (visit.result != WAITLAB_BUSY && tenancy.must_be_seen_by(visit)) {
      best.violate(Invariant::kRowOwnership, "finds no statistics");
    }
  }
  findings.probes |= best.probes;
  if (best.violation) {
    findings.violate(best.violation->invariant,
                     evidence.describe(visit) + ' ' + best.violation->detail);
  }
}

}  // namespace

void check_statistics(const Evidence& evidence, Findings& findings) {
  for (const StatisticsVisit& visit : evidence.run.history.statistics_reads) {
    if (visit.when.returned != kNeverTick) check_statistics_visit(evidence, visit, findings);
  }
  for (const ResetVisit& request : evidence.run.history.resets) {
    for (const Tenancy& tenancy : evidence.slots[request.slot].tenancies) {
      findings.reach(Probe::kResetRacedSuccessor,
                     request.owner.pid != 0 && !is_same_owner(request.owner, tenancy.owner) &&
                         tenancy.starts.overlaps(request.when));
    }
  }
}

}  // namespace waitlab::sim
