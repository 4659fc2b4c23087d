#include "sim/search/hunt.h"

#include <absl/container/btree_map.h>

#include "sim/scenario/parse.h"
#include "sim/scenario/print.h"
#include "sim/search/reproduce.h"
#include "sim/search/shrink.h"
#include "sim/search/shrink_text.h"

namespace waitlab::sim {
namespace {

enum Sum : uint8_t { kWaits, kWrongNs, kUnknownNs, kOverLimit, kSumCount };

size_t line_count(const Scenario& scenario) {
  size_t count = scenario.statements.size();
  for (const Statement& statement : scenario.statements) count += statement.actions.size();
  for (const Actor& actor : scenario.actors) count += 1 + actor.client_steps.size();
  return count;
}

// One of each kind.
std::vector<Mistake> mistakes_in(const Exchange& exchange, Host& host, const NamedRule& rule,
                                 std::span<uint64_t> sums) try {
  heartbeat();
  Checker checker(exchange.scenario, host.features());
  const Run run = host.play(exchange.scenario, {});
  const Findings& findings = checker.finish(run.history);
  const Judge& judge = checker.traces()[0].judge;
  const Scorecard card = judge.score(rule);
  sums[kWaits] += card.charges.size();
  sums[kWrongNs] += card.wrong_ns;
  sums[kUnknownNs] += card.unknown_ns;
  if (rule.standard == Standard::kExact || judge.recording().obstacle != nullptr) {
    // The exact rule may abstain where records are lost, so only its properties say what is a
    // mistake. Nor can any rule be blamed for a trace that is not true.
    const std::vector<Violation> found =
        check_with_cut(checker, findings, exchange.cut_seed).violations();
    return found.empty() ? std::vector<Mistake>()
                         : std::vector<Mistake>{{found[0].property, "", found[0].detail}};
  }
  return mistakes_of(card, checker.traces()[0], run.history);
} catch (const OverLimit&) {
  ++sums[kOverLimit];
  return {};
}

// Returns the example's text and the mistake's summary.
Parcel shrink_example(Mistake best, const Exchange& example, Host& host, const NamedRule& rule) {
  std::array<uint64_t, kSumCount> uncounted{};
  size_t kind_count = mistakes_in(example, host, rule, uncounted).size();
  const auto shows_it = [&](const Scenario& candidate) {
    if (should_stop()) return false;
    const std::vector<Mistake> mistakes =
        mistakes_in({candidate, example.cut_seed}, host, rule, uncounted);
    const auto same = std::ranges::find(mistakes, best.name, &Mistake::name);
    if (same == mistakes.end() || mistakes.size() > kind_count) return false;
    if (best.is_typical && !same->is_typical) return false;
    kind_count = mistakes.size();
    best = *same;
    return true;
  };
  const std::string text = print_scenario(shrink_text(example.scenario, shows_it, 400));
  return Parcel().put(text, best.summary);
}

struct Sighting {
  MistakeClass kind;
  uint64_t number = 0;  // Of the best example, and how far that is from ideal.
  size_t size = SIZE_MAX;
};

}  // namespace

HuntResult hunt(const Campaign& campaign, Host& host, const NamedRule& rule,
                const std::function<Exchange(uint64_t number)>& exchange_for) {
  Target target = {"exchange", kSumCount, patience_for(host)};
  // An outside rule has a limit of its own.
  if (rule.standard == Standard::kByAnswer) target.patience.blocked = absl::Minutes(5);
  target.run = [&](uint64_t number, CaseTotals& totals) {
    const Exchange exchange = exchange_for(number);
    const std::vector<Mistake> mistakes = mistakes_in(exchange, host, rule, totals.sums);
    for (const Mistake& it : mistakes) {
      // An example that shows one mistake alone is worth a few more lines.
      const size_t size =
          line_count(exchange.scenario) + 8 * mistakes.size() + (it.is_typical ? 0 : 1000);
      totals.findings.push_back(
          {number, false, Parcel().put(it.name, it.known, it.summary, it.is_typical, size)});
    }
  };
  absl::btree_map<std::string, Sighting> sightings;
  target.take = [&](Finding& finding) {
    Mistake it;
    size_t size = 0;
    if (finding.death) it = {finding.death->property, "", finding.death->detail};
    if (!finding.death) finding.what.take(it.name, it.known, it.summary, it.is_typical, size);
    Sighting& sighting = sightings[it.name];
    ++sighting.kind.exchange_count;
    if (size < sighting.size) sighting = {{it, sighting.kind.exchange_count}, finding.number, size};
  };
  const CaseTotals totals = campaign.run(target);

  HuntResult result = {totals.case_count, totals.sums[kOverLimit], totals.sums[kWaits],
                       static_cast<int64_t>(totals.sums[kWrongNs]),
                       static_cast<int64_t>(totals.sums[kUnknownNs])};
  for (const auto& [name, sighting] : sightings) {
    MistakeClass& kind = result.kinds.emplace_back(sighting.kind);
    const Exchange example = exchange_for(sighting.number);
    kind.example = example.scenario;
    result.subject_died |= sighting.size == 0;
    if (!campaign.go_on(result.kinds.size(), "shrunk example")) continue;
    if (sighting.size == 0) {
      kind.example =
          shrink_failure({{name, kind.mistake.summary}, kind.example}, host, campaign).scenario;
      continue;
    }
    auto shrunk =
        isolate([&] { return shrink_example(kind.mistake, example, host, rule); }, target.patience);
    if (Parcel* reply = std::get_if<Parcel>(&shrunk)) {
      std::string text;
      reply->take(text, kind.mistake.summary);
      kind.example = parse_scenario(text, "a shrunk example");
    }
  }
  std::ranges::stable_sort(result.kinds, {}, [](const MistakeClass& it) {
    return it.mistake.known.empty() ? INT32_MAX : std::stoi(it.mistake.known.substr(1));
  });
  return result;
}

std::string print_mistake(const MistakeClass& found) {
  const Mistake& mistake = found.mistake;
  return "# " + (mistake.known.empty() ? "" : mistake.known + ". ") + mistake.summary + '\n' +
         print_scenario(found.example);
}

}  // namespace waitlab::sim
