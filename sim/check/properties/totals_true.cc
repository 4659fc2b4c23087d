// Lifetime totals are those of one instant, less a reset's baseline. So they equal an unbroken run
// of the slot's waits: from where some reset found them to where the read did.
#include "sim/check/evidence.h"

namespace waitlab::sim {
namespace {

// Where a reset found the totals, in the ticks of their slot.
struct Baseline {
  const Visit* reset;  // Null for the server's start.
  Interval when;
  bool is_vague;  // It may have found them as they were at any earlier time.
};

bool is_within(const waitlab_total& total, const Counts& counts) {
  return counts.calls.hold(total.calls) && counts.total_ns.hold(total.total_ns);
}

bool rows_match(const visit::Totals& got, const Tally& tally) {
  for (const waitlab_event_total& row : got.rows) {
    const Counts* counts = tally.find(row.event);
    if (counts == nullptr || !is_within(row.total, *counts)) return false;
  }
  for (const Counts& counts : tally.rows) {
    const auto found = std::ranges::count(got.rows, counts.event, &waitlab_event_total::event);
    if (found > 1 || (found == 0 && counts.calls.min != 0)) return false;
  }
  return is_within(got.read.flat_overflow, tally.flat_overflow) &&
         is_within(got.read.lwlock_overflow, tally.lwlock_overflow);
}

// The read is of some instant between the two ends of `instant`.
bool waits_match(const WaitList& list, const Visit& visit, const visit::Totals& got,
                 const Baseline& baseline, Interval instant) {
  uint64_t calls = got.read.flat_overflow.calls + got.read.lwlock_overflow.calls;
  for (const waitlab_event_total& row : got.rows) calls += row.total.calls;
  uint64_t earlier_calls =
      list.earlier.flat_overflow.calls.max + list.earlier.lwlock_overflow.calls.max;
  for (const Counts& counts : list.earlier.rows) earlier_calls += counts.calls.max;
  calls -= std::min(calls, earlier_calls);
  if (calls > list.waits.size()) return false;

  const size_t until_min =
      std::max(list.due_for(visit, visit.slot), list.settled_before(instant.began));
  const size_t until_max = list.born_before(std::min(visit.in_slot().returned, instant.returned));
  const size_t from_max = list.born_before(baseline.when.returned);
  for (size_t from = baseline.is_vague ? 0 : list.settled_before(baseline.when.began);
       from <= from_max; ++from) {
    Tally admitted = list.earlier;
    admitted.add(std::span(list.waits).first(from), Tally::Share::kAdmitted);
    for (size_t until = std::max(until_min, from + calls); until <= until_max; ++until) {
      if (rows_match(got, list.tally(admitted, from, until, until))) return true;
    }
  }
  return false;
}

// When the first of these that is sure to have been counted had been. A death leaves one in doubt.
Tick next_settled(const std::vector<Entry>& ends, size_t index) {
  while (index < ends.size() && ends[index].settled == kNeverTick) ++index;
  return index < ends.size() ? ends[index].settled : kNeverTick;
}

// The transactions that were counted are an unbroken run too, which ends at the same instant.
bool all_match(const SlotTruth& truth, const Visit& visit, const visit::Totals& got,
               const Baseline& baseline) {
  const std::vector<Entry>& ends = truth.transactions;
  const Interval when = visit.in_slot();
  for (size_t from = 0; from <= ends.size(); ++from) {
    if (from != 0 && ends[from - 1].born() > baseline.when.returned) break;
    if (from < ends.size() && ends[from].settled < baseline.when.began && !baseline.is_vague)
      continue;
    std::array<Bounds, 3> counts;
    for (size_t kind = 0; kind < counts.size(); ++kind)
      counts[kind].add(truth.earlier_transaction_counts[kind], true);
    for (size_t until = from; until <= ends.size(); ++until) {
      const Interval instant = {until == 0 ? 0 : ends[until - 1].born(), next_settled(ends, until)};
      if (instant.began > when.returned) break;
      if ((instant.returned >= when.began || visit.saw_stale) &&
          counts[0].hold(got.read.commit_count) && counts[1].hold(got.read.prepare_count) &&
          counts[2].hold(got.read.abort_count) &&
          waits_match(truth.lifetime, visit, got, baseline, instant)) {
        return true;
      }
      if (until < ends.size()) counts[ends[until].detail].add(1, ends[until].settled != kNeverTick);
    }
  }
  return false;
}

// Whether one row's total must be over the limit by the time of this read, and whether it may be.
struct Overflow {
  bool is_certain = false;
  bool is_possible = false;
};

Overflow overflow_at(const WaitList& list, const Visit& visit) {
  Overflow overflow;
  const auto look_at = [&](const Counts& counts) {
    overflow.is_certain |= counts.total_ns.min > INT64_MAX;
    overflow.is_possible |= counts.total_ns.max > INT64_MAX;
  };
  const Tally tally = list.tally(list.earlier, 0, list.due_for(visit, visit.slot),
                                 list.born_before(visit.in_slot().returned));
  std::ranges::for_each(tally.rows, look_at);
  look_at(tally.flat_overflow);
  look_at(tally.lwlock_overflow);
  return overflow;
}

std::vector<Baseline> baselines_for(const Evidence& evidence, const Visit& visit) {
  std::vector<Baseline> baselines = {{nullptr, {0, 0}, false}};
  for (const Visit* reset : evidence.visits) {
    if (!is<visit::ResetTotals>(reset->what) || reset->slot != visit.slot ||
        reset->result != WAITLAB_OK || visit.before(*reset)) {
      continue;
    }
    // A reset that is over before the read begins replaces every one that was over before it.
    if (reset->before(visit)) {
      std::erase_if(baselines,
                    [&](const Baseline& it) { return !it.reset || it.reset->before(*reset); });
      evidence.probes.reach(Probe::kTotalsAfterReset);
    }
    // Nothing was logged of a reset whose caller died, so assume the least about it.
    baselines.push_back({reset, reset->in_slot(), reset->saw_stale || !reset->has_returned()});
  }
  return baselines;
}

// For a message: a row's field that is wrong at every instant, if no reset can have changed it.
std::string total_out_of_range(const Evidence& evidence, const Visit& visit,
                               const visit::Totals& got) {
  if (baselines_for(evidence, visit).back().reset != nullptr) return "";
  const WaitList& list = evidence.slots[visit.slot].lifetime;
  const Tally tally = list.tally(list.earlier, 0, list.due_for(visit, visit.slot),
                                 list.born_before(visit.in_slot().returned));
  for (const Counts& due : tally.rows) {
    const auto row = std::ranges::find(got.rows, due.event, &waitlab_event_total::event);
    const waitlab_total total = row != got.rows.end() ? row->total : waitlab_total{};
    if (is_within(total, due)) continue;
    return ": " + evidence.scenario.events.label_of(due.event) +
           (due.calls.hold(total.calls)
                ? " has the total at " + due.total_ns.against(total.total_ns)
                : " has the calls at " + due.calls.against(total.calls));
  }
  return "";
}

Verdict check_totals_true(const Evidence& evidence) {
  return evidence.each_visit<visit::Totals>(
      "no totals were read", [&](const Visit& visit, auto& got) {
        if (visit.result == WAITLAB_BUSY)
          return Verdict::nothing_to_check("a writer was in the way");
        const SlotTruth& truth = evidence.slots[visit.slot];
        const Overflow overflow = overflow_at(truth.lifetime, visit);
        if (visit.result == WAITLAB_INVALID && overflow.is_possible) return Verdict::held();
        if (visit.result != WAITLAB_OK) return Verdict::violated("finds no valid totals");
        if (overflow.is_certain) return Verdict::violated("shows totals that have passed 2^63");
        for (const Baseline& baseline : baselines_for(evidence, visit)) {
          if (all_match(truth, visit, got, baseline)) return Verdict::held();
        }
        return Verdict::violated("has lifetime totals that were true at no instant" +
                                 total_out_of_range(evidence, visit, got));
      });
}

}  // namespace

Property totals_true() { return {"totals-true", check_totals_true}; }

}  // namespace waitlab::sim
