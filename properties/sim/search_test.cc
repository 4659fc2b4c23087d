// The campaign and what runs on it. Subjects with a fault are the built-in one with one call
// replaced.
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "properties/sim/simulated.h"
#include "sim/scenario/generate.h"
#include "sim/search/explore.h"
#include "sim/search/hunt.h"
#include "sim/search/shrink.h"

namespace waitlab::sim {
namespace {

ExploreTally explore_cleanly(const Campaign& campaign, TrialOptions options) {
  if (options.host == nullptr) options.host = &model_host();
  return explore(campaign, options, [](uint64_t seed, const Failure& failure) {
    ADD_FAILURE() << "seed " << seed << " fails:\n" << print_failure(failure);
  });
}

// Each case adds its number to the one sum. These three end badly.
std::vector<std::string> fates(uint32_t job_count, CaseTotals& totals) {
  std::vector<std::string> fates;
  Target target = {"case", 1, {absl::Milliseconds(300), absl::Milliseconds(300)}};
  target.run = [](uint64_t number, CaseTotals& own) {
    if (number == 7) raise(SIGSEGV);
    if (number == 20) pause();
    for (volatile bool spins = number == 33; spins;) {
    }
    own.sums[0] += number;
  };
  target.take = [&](Finding& it) {
    fates.push_back(std::to_string(it.number) + ' ' + it.death.value().property);
  };
  totals = Campaign{.last = 100, .job_count = job_count}.run(target);
  return fates;
}

TEST(Campaigns, SurviveACrashABlockAndASpinAndLoseNoOtherCase) {
  for (const uint32_t job_count : {1, 3}) {
    CaseTotals totals;
    EXPECT_EQ(
        fates(job_count, totals),
        (std::vector<std::string>{"7 no-crash", "20 everyone-finishes", "33 everyone-finishes"}));
    EXPECT_EQ(totals.case_count, 100U);
    EXPECT_EQ(totals.sums[0], 5050U - 7 - 20 - 33);
  }
}

TEST(Explore, GivesTheSameDigestWithAnyJobsAndInShards) {
  const uint64_t whole = explore_cleanly({.last = 600}, {}).digest;
  EXPECT_EQ(explore_cleanly({.last = 600, .job_count = 3}, {}).digest, whole);
  EXPECT_EQ(explore_cleanly({.last = 250}, {}).digest +
                explore_cleanly({.first = 251, .last = 600}, {}).digest,
            whole);
}

TEST(Explore, AGuidedSearchGivesTheSameDigestWithAnyJobs) {
  const ExploreTally alone = explore_cleanly({.last = 5000}, {.search = Search::kGuided});
  EXPECT_EQ(alone.seed_count, 5000U);
  EXPECT_EQ(explore_cleanly({.last = 5000, .job_count = 3}, {.search = Search::kGuided}).digest,
            alone.digest);
}

TEST(Explore, ReachesEveryProbeAndChecksEveryPropertyThatNeedsNoServer) {
  const ExploreTally tally = explore_cleanly({.last = 30'000, .job_count = 2}, {});
  for (size_t i = 0; i < kProbeNames.size(); ++i) EXPECT_GT(tally.probes[i], 0U) << kProbeNames[i];
  // The list ends with those that only a real server shows. properties/live tests them.
  for (size_t i = 0; i < index_of_property("locks-released"); ++i)
    EXPECT_GT(tally.verdicts[i].held, 0U) << properties()[i].name;
}

TEST(Explore, VariesTheRangesOfAFile) {
  const Scenario scenario = parse_scenario("process p\n  wait IO:DataFileRead 1ms..1s\n", "");
  std::set<uint64_t> digests;
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    digests.insert(
        run_trial(Choices(seed), {.host = &model_host(), .scenario = &scenario, .draws_seed = true})
            .digest);
  }
  EXPECT_EQ(digests.size(), 20U);
}

TEST(Explore, JudgesAttributionUnderFaults) {
  const Scenario scenario = parse_scenario(
      "faults signal refuse stall rewind\nstatement s update\n  execute IO:DataFileRead 1ms times "
      "3\n"
      "client c\n  query s\n  parse s\n  bind\n  execute\n  sync\n",
      "");
  const ExploreTally tally =
      explore_cleanly({.last = 1000}, {.scenario = &scenario, .search = Search::kRandom});
  const VerdictCounts counts = tally.verdicts.at(index_of_property("exact-never-wrong"));
  std::cout << counts.held << " of 1000 runs were judged\n";
  // In the others, memory for the ring was refused, so there is no trace.
  EXPECT_GT(counts.held, 400U);
}

TEST(Explore, TakesThirtyTwoProcesses) {
  std::string text = "ring 2\nfaults signal kill\n";
  for (int i = 0; i < 32; ++i) {
    text += "process p" + std::to_string(i) +
            "\n  wait IO:DataFileRead 1us times 3\n  read-trace p" + std::to_string((i + 1) % 32) +
            '\n';
  }
  const Scenario scenario = parse_scenario(text, "");
  EXPECT_EQ(obstacle_to_search(scenario), "");
  EXPECT_GT(explore_cleanly({.last = 100}, {.scenario = &scenario})
                .verdicts.at(index_of_property("record-intact"))
                .held,
            90U);
}

class OverflowingHost final : public Host {
 public:
  [[nodiscard]] uint32_t features() const override { return model_host().features(); }
  [[nodiscard]] bool survives_subject() const override { return false; }
  [[nodiscard]] Scenario generate(Choices& /*choices*/, Focus /*focus*/) const override {
    return parse_scenario("process p\n  wait IO:DataFileRead 1us times 1000000\n", "");
  }
  Run play(const Scenario& scenario, const PlayOptions& options) override {
    return model_host().play(scenario, options);
  }
};

TEST(Explore, CountsAGeneratedScenarioThatIsOverALimit) {
  OverflowingHost host;
  const ExploreTally tally = explore_cleanly({.last = 2}, {.host = &host});
  EXPECT_EQ(tally.over_limit_count, 2U);
  EXPECT_EQ(tally.verdicts[0].held, 0U);
}

Exchange generated_exchange(uint64_t seed) {
  Choices choices(seed);
  return {generate_exchange(choices), ~seed};
}

TEST(Hunt, FindsTheSameMistakesWithAnyJobs) {
  const auto examples = [](uint32_t job_count) {
    std::vector<std::string> texts;
    for (const MistakeClass& it : hunt({.last = 150, .job_count = job_count}, model_host(),
                                       reference_rule(), generated_exchange)
                                      .kinds) {
      texts.push_back(print_mistake(it));
    }
    return texts;
  };
  const std::vector<std::string> alone = examples(1);
  EXPECT_GT(alone.size(), 5U);
  EXPECT_EQ(examples(3), alone);
}

TEST(Hunt, ReportsASubjectThatCrashesWithAShrunkExample) {
  waitlab_subject subject = load_subject("");
  subject.observe = [](auto*, auto* signal) {
    if (signal->kind == WAITLAB_COMMITTED) raise(SIGSEGV);
  };
  ModelHost host(subject);
  const HuntResult found = hunt({.last = 5}, host, exact_rule(), generated_exchange);
  ASSERT_TRUE(found.subject_died);
  const auto crash =
      std::ranges::find(found.kinds, "no-crash", [](auto& it) { return it.mistake.name; });
  ASSERT_NE(crash, found.kinds.end());
  EXPECT_LE(crash->example.actors.at(0).client_steps.size(), 2U);
}

}  // namespace
}  // namespace waitlab::sim
