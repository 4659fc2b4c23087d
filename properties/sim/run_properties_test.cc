// Properties of whole runs. rapidcheck supplies the bytes, as a fuzzer would.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "sim/campaign/shrink.h"
#include "sim/check/check_attribution.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/print.h"
#include "sim/subject/loader.h"

namespace waitlab::sim {
namespace {

// At full size from the first case on, since short inputs are all the same trivial run.
std::vector<uint8_t> any_bytes() {
  return *rc::gen::resize(600, rc::gen::container<std::vector<uint8_t>>(
                                   rc::gen::resize(100, rc::gen::arbitrary<uint8_t>())));
}

void check_focus(Focus focus) {
  const std::vector<uint8_t> bytes = any_bytes();
  const Trial trial = run_trial(Choices(bytes), fuzzing_options(load_subject(""), focus));
  if (trial.failure) RC_FAIL(print_failure(*trial.failure));
}

RC_GTEST_PROP(Invariants, HoldUnderHostileHooksAndSignals, ()) { check_focus(Focus::kHooks); }
RC_GTEST_PROP(Invariants, HoldAsRingsAreOverwritten, ()) { check_focus(Focus::kRing); }
RC_GTEST_PROP(Invariants, HoldAsProcessesComeAndGo, ()) { check_focus(Focus::kLifecycle); }
RC_GTEST_PROP(Invariants, HoldForAWholeServer, ()) { check_focus(Focus::kServer); }

RC_GTEST_PROP(Attribution, RecordedWaitsAreTheSimulatedOnesAndEachRuleConservesTheirTime, ()) {
  const std::vector<uint8_t> bytes = any_bytes();
  Choices choices(bytes);
  Scenario scenario = generate_exchange(choices);
  scenario.settings.ring_records = 1 << 16;
  for (Statement& statement : scenario.statements) {
    std::erase_if(statement.actions, [](const Step& it) { return it.verb == Verb::kCapture; });
  }
  const Run run = simulate(scenario, {.subject = &load_subject("")});
  size_t wait_count = 0;
  int64_t waited_ns = 0;
  for (const std::vector<Call>& calls : run.history.calls) {
    for (size_t i = 0; i < calls.size(); ++i) {
      if (calls[i].kind != CallKind::kStartWait) continue;
      ++wait_count;
      waited_ns += calls.at(i + 1).first_clock_ns - calls[i].last_clock_ns;
    }
  }
  const Judge judge(scenario, run);
  for (const NamedRule& rule : {reference_rule(), exact_rule()}) {
    const Verdict verdict = judge.judge(rule);
    int64_t charged_ns = 0;
    for (const Charge& it : verdict.charges)
      charged_ns += judge.trace().backends[it.backend].rows[it.row].value;
    RC_ASSERT(verdict.charges.size() == wait_count);
    RC_ASSERT(charged_ns == waited_ns);
    if (rule.standard == Standard::kExact) RC_ASSERT(verdict.wrong_ns + verdict.unknown_ns == 0);
  }
}

TEST(Attribution, TheExactRuleHoldsWithAnyPieceOfTheTraceTakenOut) {
  uint64_t cut_count = 0;
  for (uint64_t seed = 1; seed <= 400; ++seed) {
    Choices choices(seed);
    const Scenario scenario = generate_exchange(choices);
    const sim::Run run = simulate(scenario, {.subject = &load_subject("")});
    const Judge judge(scenario, run);
    for (size_t backend = 0; backend < judge.trace().backends.size(); ++backend) {
      const size_t size = judge.trace().backends[backend].rows.size();
      for (size_t begin = 0; begin < size; ++begin) {
        for (size_t end = begin + 1; end <= size; ++end, ++cut_count) {
          Findings findings;
          check_attribution(run, judge, {backend, begin, end}, findings);
          if (!findings.violation) continue;
          FAIL() << findings.violation->detail << " without rows " << begin << " to " << end - 1
                 << " of:\n"
                 << print_scenario(scenario);
        }
      }
    }
  }
  EXPECT_GT(cut_count, 100'000U);
}

TEST(Scenarios, PrintAndParseBackToThemselvesAndReplayTheirRun) {
  for (uint64_t seed = 1; seed <= 3000; ++seed) {
    Choices choices(seed);
    Scenario scenario = generate_scenario(choices, Focus::kEverything);
    RandomStrategy strategy(choices);
    const sim::Run run = simulate(scenario, {.subject = &load_subject(""), .strategy = &strategy});
    scenario.schedule = run.schedule;
    const std::string text = print_scenario(scenario);
    const Scenario parsed = parse_scenario(text, "printed");
    ASSERT_TRUE(parsed == scenario) << text;
    ASSERT_EQ(simulate(parsed, {.subject = &load_subject(""), .keep_account = true}).digest(),
              run.digest())
        << text;
  }
}

}  // namespace
}  // namespace waitlab::sim
