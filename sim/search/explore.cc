#include "sim/search/explore.h"

#include "sim/search/reproduce.h"

namespace waitlab::sim {
namespace {

// Each figure that is a sum over seeds, in a fixed order.
template <typename Take>
void each_sum(ExploreTally& tally, Take take) {
  take(tally.schedule_count), take(tally.exhausted_count), take(tally.over_limit_count),
      take(tally.digest);
  for (uint64_t& count : tally.probes) take(count);
  for (VerdictCounts& counts : tally.verdicts)
    take(counts.held), take(counts.violated), take(counts.unchecked);
}

ExploreTally tally_of(uint64_t seed, Trial& trial) {
  ExploreTally tally = {1,
                        trial.schedule_count,
                        trial.exhausted,
                        trial.is_over_limit,
                        scramble(trial.digest ^ scramble(seed)),
                        std::vector<uint64_t>(kProbeNames.size()),
                        std::move(trial.verdicts)};
  for (size_t probe = 0; probe < tally.probes.size(); ++probe)
    tally.probes[probe] = trial.probes >> probe & 1;
  return tally;
}

}  // namespace

ExploreTally explore(const Campaign& campaign, const TrialOptions& options,
                     const std::function<void(uint64_t seed, const Failure& failure)>& on_failure) {
  Trial no_trial;
  ExploreTally tally = tally_of(0, no_trial);
  Target target = {.noun = "run", .patience = patience_for(*options.host)};
  each_sum(tally, [&](uint64_t&) { ++target.sum_count; });
  target.run = [&](uint64_t seed, CaseTotals& totals) {
    Trial trial = run_trial(Choices(seed), options);
    ExploreTally own = tally_of(seed, trial);
    each_sum(own, [sum = totals.sums.begin()](uint64_t count) mutable { *sum++ += count; });
    if (trial.failure)
      totals.findings.push_back({seed, true, Parcel().put(trial.failure->violation.detail)});
  };
  std::vector<std::string> deaths;
  target.take = [&](Finding& finding) {
    if (finding.death) deaths.push_back(finding.death->property);
    if (!on_failure) return;
    // Again, in a fresh process: a crash has lost its schedule, and a subject may have kept state.
    const std::optional<Failure> failure = reproduce_trial(Choices(finding.number), options);
    std::string first = finding.death ? finding.death->detail : "";
    if (!finding.death) finding.what.take(first);
    on_failure(
        finding.number,
        failure.value_or(Failure{
            {"repeatable", "the failure (" + first +
                               ") did not repeat; does the subject keep mutable globals?"}}));
  };

  const CaseTotals totals = campaign.run(target);
  tally.seed_count = totals.case_count;
  each_sum(tally, [sum = totals.sums.begin()](uint64_t& count) mutable { count = *sum++; });
  tally.schedule_count += deaths.size();
  for (size_t i = 0; i < tally.verdicts.size(); ++i) {
    const auto count = static_cast<uint64_t>(std::ranges::count(deaths, properties()[i].name));
    tally.verdicts[i].violated += count;
    tally.verdicts[i].unchecked += deaths.size() - count;
  }
  return tally;
}

}  // namespace waitlab::sim
