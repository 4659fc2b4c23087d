// Lifetime totals. A read is of one instant, so it must equal an unbroken run of the slot's waits:
// from where some reset found them to where the read did.
#include <algorithm>

#include "sim/check/checkers.h"
#include "sim/check/tally.h"

namespace waitlab::sim {
namespace {

bool is_within(const waitlab_total& total, const Counts& counts) {
  return counts.calls.hold(total.calls) && counts.total_ns.hold(total.total_ns);
}

bool rows_match(const TotalsVisit& visit, const Tally& tally) {
  for (const waitlab_event_total& row : visit.rows) {
    const Counts* counts = tally.find(row.event);
    if (counts == nullptr || !is_within(row.total, *counts)) return false;
  }
  for (const Counts& counts : tally.rows) {
    const auto found =
        std::count_if(visit.rows.begin(), visit.rows.end(),
                      [&](const waitlab_event_total& row) { return row.event == counts.event; });
    if (found > 1 || (found == 0 && counts.calls.min != 0)) return false;
  }
  return is_within(visit.read.flat_overflow, tally.flat_overflow) &&
         is_within(visit.read.lwlock_overflow, tally.lwlock_overflow);
}

bool transactions_match(const TotalsVisit& visit, const SlotTruth& truth, const Visit& baseline) {
  std::array<Bounds, 3> counts;
  for (const Entry& end : truth.transactions) {
    if (end.born > visit.when.returned ||
        (end.settled < baseline.when.began && !baseline.saw_stale)) {
      continue;
    }
    const bool certain =
        end.born > baseline.when.returned && end.settled < visit.when.began && !visit.saw_stale;
    counts[end.detail - WAITLAB_COMMITTED].add(1, certain);
  }
  return counts[0].hold(visit.read.commit_count) && counts[1].hold(visit.read.prepare_count) &&
         counts[2].hold(visit.read.abort_count);
}

bool matches_since(const Evidence& evidence, const TotalsVisit& visit, const Visit& baseline) {
  const SlotTruth& truth = evidence.slots[visit.slot];
  if (!transactions_match(visit, truth, baseline)) return false;
  const std::vector<Entry>& waits = truth.lifetime_waits;
  const auto earliest = [&](const Visit& of) {
    return of.saw_stale ? 0 : count_settled_before(waits, of.when.began);
  };
  uint64_t calls = visit.read.flat_overflow.calls + visit.read.lwlock_overflow.calls;
  for (const waitlab_event_total& row : visit.rows) calls += row.total.calls;
  if (calls > waits.size()) return false;

  const size_t until_min = earliest(visit);
  const size_t until_max = count_born_before(waits, visit.when.returned);
  const size_t from_max = count_born_before(waits, baseline.when.returned);
  for (size_t from = earliest(baseline); from <= from_max; ++from) {
    for (size_t until = std::max<size_t>(until_min, from + calls); until <= until_max; ++until) {
      const Tally tally(waits, {0, from, until, until}, evidence.scenario.settings.max_tranches);
      if (rows_match(visit, tally)) return true;
    }
  }
  return false;
}

void check_totals_visit(const Evidence& evidence, const TotalsVisit& visit, Findings& findings) {
  std::vector<Visit> baselines = {{.when = {0, 0}}};
  for (const Visit& reset : evidence.run.history.totals_resets) {
    if (reset.slot != visit.slot || reset.result != WAITLAB_OK) continue;
    if (reset.when.began > visit.when.returned) continue;
    // A reset that is over before the read begins replaces every one that was over before it.
    if (reset.when.before(visit.when)) {
      std::erase_if(baselines,
                    [&](const Visit& earlier) { return earlier.when.before(reset.when); });
      findings.reach(Probe::kTotalsAfterReset);
    }
    baselines.push_back(reset);
    // Nothing was logged of a reset whose caller died, so assume the least about it.
    baselines.back().saw_stale |= reset.when.returned == kNeverTick;
  }
  if (std::none_of(baselines.begin(), baselines.end(), [&](const Visit& baseline) {
        return matches_since(evidence, visit, baseline);
      })) {
    findings.violate(
        Invariant::kTotalsTrue,
        evidence.describe(visit) + " has lifetime totals that were true at no instant");
  }
}

// When the last wait that must be in these totals ended.
Tick last_counted(const Evidence& evidence, const Visit& visit) {
  Tick born = 0;
  for (const Entry& wait : evidence.slots[visit.slot].lifetime_waits) {
    if (wait.is_required() && wait.settled < visit.when.began) born = wait.born;
  }
  return born;
}

}  // namespace

void check_totals(const Evidence& evidence, Findings& findings) {
  for (const TotalsVisit& visit : evidence.run.history.totals_reads) {
    if (visit.when.returned == kNeverTick) continue;
    if (visit.result == WAITLAB_OK) {
      check_totals_visit(evidence, visit, findings);
    } else if (visit.result != WAITLAB_BUSY) {
      findings.violate(Invariant::kTotalsTrue, evidence.describe(visit) + " finds no valid totals");
    } else if (!visit.saw_stale &&
               !overlaps_a_call(evidence.run, visit, last_counted(evidence, visit))) {
      findings.violate(Invariant::kEveryoneFinishes,
                       evidence.describe(visit) + " is told to retry, though nobody was writing");
    }
    findings.reach(Probe::kTotalsBusy, visit.result == WAITLAB_BUSY);
  }
}

}  // namespace waitlab::sim
