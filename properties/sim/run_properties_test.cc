// Properties of whole runs. rapidcheck supplies the bytes, as a fuzzer would.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "properties/sim/simulated.h"
#include "sim/check/exact_limits.h"
#include "sim/scenario/generate.h"
#include "sim/scenario/print.h"
#include "sim/search/shrink.h"

namespace waitlab::sim {
namespace {

// At full size from the first case on, since short inputs are all the same trivial run.
std::vector<uint8_t> any_bytes() {
  return *rc::gen::resize(600, rc::gen::container<std::vector<uint8_t>>(
                                   rc::gen::resize(100, rc::gen::arbitrary<uint8_t>())));
}

RC_GTEST_PROP(Attribution, RecordedWaitsAreTheSimulatedOnesAndEachRuleConservesTheirTime, ()) {
  const std::vector<uint8_t> bytes = any_bytes();
  Choices choices(bytes);
  Scenario scenario = generate_exchange(choices);
  scenario.settings.ring_records = 1 << 16;
  scenario.settings.spans_as_patch = 0;
  for (Statement& statement : scenario.statements) {
    std::erase_if(statement.actions, [](const Action& it) { return is<action::Capture>(it.deed); });
  }
  const Simulated simulated(scenario);
  size_t wait_count = 0;
  int64_t waited_ns = 0;
  std::vector<std::optional<int64_t>> began_ns(scenario.slot_count());
  simulated.run.history.each<Call>([&](const Call& made) {
    if (const auto began = std::exchange(began_ns[made.slot], std::nullopt))
      waited_ns += made.first_clock_ns - *began;
    if (!is<call::StartWait>(made.what)) return;
    ++wait_count;
    began_ns[made.slot] = made.last_clock_ns;
  });
  const Judge& judge = simulated.judge();
  for (const NamedRule& rule : {reference_rule(), exact_rule()}) {
    const Scorecard verdict = judge.score(rule);
    int64_t charged_ns = 0;
    for (const Charge& it : verdict.charges)
      charged_ns += judge.trace().backends[it.backend].rows[it.row].value;
    RC_ASSERT(verdict.charges.size() == wait_count);
    RC_ASSERT(charged_ns == waited_ns);
    if (rule.standard != Standard::kExact) continue;
    RC_ASSERT(verdict.wrong_ns == 0);
    for (const Charge& it : verdict.charges) {
      if (it.judgement == Judgement::kUnknown) RC_ASSERT(limit_of_exact_rule(judge, it) != nullptr);
    }
  }
}

TEST(Attribution, TheExactRuleHoldsWithAnyPieceOfTheTraceTakenOut) {
  uint64_t cut_count = 0;
  for (uint64_t seed = 1; seed <= 400; ++seed) {
    Choices choices(seed);
    const Scenario scenario = generate_exchange(choices);
    const Simulated simulated(scenario);
    const Judge& judge = simulated.judge();
    for (size_t backend = 0; backend < judge.trace().backends.size(); ++backend) {
      const size_t size = judge.trace().backends[backend].rows.size();
      // Every piece of a crowd of portals would take minutes.
      const size_t stride = size > 200 ? size / 12 : 1;
      for (size_t begin = 0; begin < size; begin += stride) {
        for (size_t end = begin + 1; end <= size; end += stride, ++cut_count) {
          const auto failure = simulated.checker.check_without({backend, begin, end}).failure();
          if (!failure) continue;
          FAIL() << failure->detail << " without rows " << begin << " to " << end - 1 << " of:\n"
                 << print_scenario(scenario);
        }
      }
    }
  }
  EXPECT_GT(cut_count, 100'000U);
}

TEST(Attribution, ACursorsExecuteHasNoQueryIdIfItsEndIsLost) {
  const Simulated it(
      "statement s select\n execute IO:DataFileRead 1ms\nstatement d declare of s\n"
      "client c\n query begin d\n execute s\n");
  const std::vector<Row>& rows = it.judge().trace().backends[0].rows;
  const size_t start = std::ranges::find(rows, RecordKind::kCursorStart, &Row::kind) - rows.begin();
  ASSERT_LT(start + 2, rows.size());
  EXPECT_FALSE(it.checker.check_without({0, start + 2, rows.size()}).failure());
}

TEST(Scenarios, PrintAndParseBackToThemselvesAndReplayTheirRun) {
  uint32_t over_limit_count = 0;
  for (uint64_t seed = 1; seed <= 3000; ++seed) {
    Choices choices(seed);
    Scenario scenario = generate_scenario(choices, Focus::kEverything);
    Plan plan = {.strategy = Plan::Strategy::kRandom, .choices = choices};
    std::ranges::transform(kFaults, plan.fault_gaps.begin(), &FaultKind::gaps);
    sim::Run run;
    try {
      run = model_host().play(scenario, {.plan = &plan});
    } catch (const OverLimit&) {
      ASSERT_LE(++over_limit_count, 3U) << "seed " << seed;
      continue;
    }
    scenario.schedule = run.schedule;
    const std::string text = print_scenario(scenario);
    const Scenario parsed = parse_scenario(text, "printed");
    ASSERT_TRUE(parsed == scenario) << text;
    ASSERT_EQ(model_host().play(parsed, {.keep_account = true}).digest(), run.digest()) << text;
  }
}

}  // namespace
}  // namespace waitlab::sim
