#include "sim/campaign/hunt.h"

#include <algorithm>

#include "sim/campaign/shrink_text.h"
#include "sim/check/check.h"
#include "sim/check/check_attribution.h"
#include "sim/scenario/print.h"

namespace waitlab::sim {
namespace {

size_t line_count(const Scenario& scenario) {
  size_t count = scenario.statements.size();
  for (const Statement& statement : scenario.statements) count += statement.actions.size();
  for (const Actor& actor : scenario.actors) count += 1 + actor.steps.size();
  return count;
}

}  // namespace

std::vector<Mistake> Hunter::mistakes_in(const Scenario& scenario, uint64_t cut_seed) try {
  const Run run = simulate(scenario, {.subject = &subject_});
  const Judge judge(scenario, run);
  const Verdict verdict = judge.judge(rule_);
  wrong_ns_ += verdict.wrong_ns;
  unknown_ns_ += verdict.unknown_ns;
  wait_count_ += verdict.charges.size();

  std::vector<Mistake> mistakes;
  if (rule_.standard == Standard::kExact) {
    // It may abstain where records are lost, so only its invariants say what is a mistake.
    Choices choices(cut_seed);
    for (const Cut cut : {Cut{}, draw_cut(judge.trace(), choices)}) {
      Findings findings;
      if (cut.begin == cut.end) {
        findings = check_run(scenario, run);
      } else {
        check_attribution(run, judge, cut, findings);
      }
      if (!findings.violation) continue;
      const std::string where = cut.begin == cut.end
                                    ? ""
                                    : ", without records " + std::to_string(cut.begin) + " to " +
                                          std::to_string(cut.end - 1) + " of trace " +
                                          std::to_string(cut.backend);
      return {{std::string(findings.violation->name()), "", findings.violation->detail + where}};
    }
    return mistakes;
  }
  for (const Charge& charge : verdict.charges) {
    if (charge.judgement == Judgement::kRight) continue;
    Mistake mistake = classify(run, judge, charge);
    const auto is_same = [&](const Mistake& it) { return it.name == mistake.name; };
    const auto same = std::find_if(mistakes.begin(), mistakes.end(), is_same);
    if (same == mistakes.end()) {
      mistakes.push_back(std::move(mistake));
    } else {
      same->is_typical |= mistake.is_typical;
    }
  }
  return mistakes;
} catch (const RunTooLong&) {
  return {};
}

void Hunter::examine(const Scenario& scenario, uint64_t cut_seed) {
  const std::vector<Mistake> mistakes = mistakes_in(scenario, cut_seed);
  for (const Mistake& mistake : mistakes) {
    Sighting& sighting = sightings_[mistake.name];
    ++sighting.found.exchange_count;
    // An example that shows one mistake alone is worth a few more lines.
    const size_t size =
        line_count(scenario) + 8 * mistakes.size() + (mistake.is_typical ? 0 : 1000);
    if (size >= sighting.size) continue;
    sighting = {{mistake, sighting.found.exchange_count, scenario}, cut_seed, size};
  }
}

std::vector<MistakeClass> Hunter::finish() {
  std::vector<MistakeClass> classes;
  // A copy does the shrinking, so that its runs are not counted.
  Hunter scout(rule_, subject_);
  for (auto& entry : sightings_) {
    Sighting& sighting = entry.second;
    size_t kind_count = scout.mistakes_in(sighting.found.example, sighting.cut_seed).size();
    const auto shows_it = [&](const Scenario& candidate) {
      const std::vector<Mistake> mistakes = scout.mistakes_in(candidate, sighting.cut_seed);
      const auto same = std::find_if(mistakes.begin(), mistakes.end(),
                                     [&](const Mistake& it) { return it.name == entry.first; });
      if (same == mistakes.end() || mistakes.size() > kind_count) return false;
      if (sighting.found.mistake.is_typical && !same->is_typical) return false;
      kind_count = mistakes.size();
      sighting.found.mistake = *same;
      return true;
    };
    sighting.found.example = shrink_text(sighting.found.example, shows_it, 400);
    classes.push_back(sighting.found);
  }
  std::stable_sort(classes.begin(), classes.end(),
                   [](const MistakeClass& a, const MistakeClass& b) {
                     const auto rank = [](const std::string& known) {
                       return known.empty() ? INT32_MAX : std::stoi(known.substr(1));
                     };
                     return rank(a.mistake.known) < rank(b.mistake.known);
                   });
  return classes;
}

std::string print_mistake(const MistakeClass& found) {
  const Mistake& mistake = found.mistake;
  return "# " + (mistake.known.empty() ? "" : mistake.known + ". ") + mistake.summary + '\n' +
         print_scenario(found.example);
}

}  // namespace waitlab::sim
