#include "sim/search/explore.h"

#include <absl/time/clock.h>

#include "sim/scenario/grammar.h"
#include "sim/search/corpus.h"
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

// A violation, less all that differs between two showings of one bug: who, which event, what
// numbers.
std::string cause_of(const Failure& failure) {
  std::string cause = failure.violation.property;
  for (std::string_view word : split(failure.violation.detail, " ,")) {
    const std::string_view name = word.substr(0, word.find('\''));
    const bool is_someone = name == "the" || name == "last" ||
                            std::ranges::count(failure.scenario.actors, name, &Actor::name) != 0;
    const bool is_source_line = word.find('.') < word.find(':') && word.find(':') < word.size() - 1;
    if (is_source_line || (!is_someone && word.substr(0, word.size() - 1).find(':') == word.npos &&
                           word.find_first_of("0123456789/") == word.npos)) {
      cause.append(" ").append(word);
    }
    if (word.ends_with(':') || word == "where") break;
  }
  return cause;
}

class Explorer {
 public:
  using OnFailure = std::function<void(uint64_t seed, const Failure& failure)>;

  Explorer(const TrialOptions& options, const OnFailure& on_failure)
      : options_(options), on_failure_(on_failure), is_guided_(options.search == Search::kGuided) {}

  ExploreTally run(Campaign campaign) {
    Trial no_trial;
    tally_ = tally_of(0, no_trial);
    tally_.seed_count = 0;
    Target target = {.noun = "run", .patience = patience_for(*options_.host)};
    each_sum(tally_, [&](uint64_t& count) { count = 0, ++target.sum_count; });
    target.run = [&](uint64_t seed, CaseTotals& totals) { run_seed(seed, totals); };
    target.take = [&](Finding& finding) { take(finding); };

    const Campaign whole = campaign;
    const Deadline deadline(whole.time);
    const uint64_t generation_size = options_.host->is_slow() ? 256 : 4096;
    campaign.show_progress = [&](uint64_t count, const char* noun) {
      static_cast<void>(whole.go_on(tally_.seed_count + count, noun));
    };
    do {
      if (is_guided_) campaign.last = std::min(whole.last, campaign.first + generation_size - 1);
      const CaseTotals totals = campaign.run(target);
      tally_.seed_count += totals.case_count;
      tally_.has_abandoned_run = totals.has_abandoned_case;
      each_sum(tally_, [sum = totals.sums.begin()](uint64_t& count) mutable { count += *sum++; });
      corpus_.end_generation();
      campaign.first += totals.case_count;
      campaign.time = deadline.time_left();
      campaign.failures_max = whole.failures_max - failure_count_;
    } while (is_guided_ && campaign.first <= whole.last && campaign.failures_max != 0 &&
             campaign.time > absl::ZeroDuration() && !should_stop());
    return std::move(tally_);
  }

 private:
  void run_seed(uint64_t seed, CaseTotals& totals) const {
    const Corpus::Input input = is_guided_ ? corpus_.input_for(seed) : Corpus::Input();
    Trial trial = run_trial(is_guided_ ? Choices(input) : Choices(seed), options_);
    for (uint32_t probe = 0; is_guided_ && probe < kProbeNames.size(); ++probe) {
      if ((trial.probes >> probe & 1) != 0) trial.features.push_back(~probe);
    }
    ExploreTally own = tally_of(seed, trial);
    each_sum(own, [sum = totals.sums.begin()](uint64_t count) mutable { *sum++ += count; });
    if (trial.failure) {
      totals.findings.push_back(
          {seed, true, Parcel().put(trial.failure->violation.detail, cause_of(*trial.failure))});
    } else if (const auto news = corpus_.news_in(std::move(trial.features)); !news.empty()) {
      totals.findings.push_back({seed, false, Parcel().put(news)});
    }
  }

  void take(Finding& finding) {
    if (!finding.is_failure) {
      std::vector<uint32_t> news;
      finding.what.take(news);
      return corpus_.offer(finding.number, news);
    }
    std::string detail;
    std::string cause;
    if (finding.death) {
      detail = cause = finding.death->detail;
      count_death(finding.death->property);
    } else {
      finding.what.take(detail, cause);
    }
    const size_t index = std::ranges::find(causes_, cause) - causes_.begin();
    const bool is_new = index == causes_.size();
    // Each hang takes seconds, so a search cannot afford to go on past many.
    finding.is_failure = is_new || detail.starts_with(kHangDetail);
    failure_count_ += finding.is_failure ? 1 : 0;
    if (!is_new) return void(++tally_.seeds_by_failure[index]);
    causes_.push_back(cause);
    tally_.seeds_by_failure.push_back(1);
    if (on_failure_) report(finding.number, detail);
  }

  void count_death(const std::string& property) {
    ++tally_.schedule_count;
    for (size_t i = 0; i < tally_.verdicts.size(); ++i) {
      ++(properties()[i].name == property ? tally_.verdicts[i].violated
                                          : tally_.verdicts[i].unchecked);
    }
  }

  // Again, in a fresh process: a crash has lost its schedule, and a subject may have kept state.
  void report(uint64_t seed, const std::string& detail) const {
    const Corpus::Input input = is_guided_ ? corpus_.input_for(seed) : Corpus::Input();
    TrialOptions options = options_;
    // A run that dies says nothing more, so its death cannot be ignored.
    options.counts = [&](const std::string& property) {
      return !options_.counts || options_.counts(property) || detail.starts_with("the run ");
    };
    const Failure unrepeatable = {
        {"repeatable",
         "the failure (" + detail + ") did not repeat; does the subject keep mutable globals?"}};
    on_failure_(seed, reproduce_trial(is_guided_ ? Choices(input) : Choices(seed), options)
                          .value_or(unrepeatable));
  }

  const TrialOptions& options_;
  const OnFailure& on_failure_;
  const bool is_guided_;
  Corpus corpus_;
  ExploreTally tally_;
  std::vector<std::string> causes_;
  uint32_t failure_count_ = 0;
};

}  // namespace

ExploreTally explore(const Campaign& campaign, const TrialOptions& options,
                     const std::function<void(uint64_t seed, const Failure& failure)>& on_failure) {
  return Explorer(options, on_failure).run(campaign);
}

}  // namespace waitlab::sim
