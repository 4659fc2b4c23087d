// The live host, on the extension in probe/. Starting a server takes a second, so each test is
// broad.
#include "sim/live/host.h"

#include <gtest/gtest.h>

#include "sim/scenario/parse.h"
#include "sim/scenario/print.h"
#include "sim/search/trial.h"

namespace waitlab::sim::live {
namespace {

using testing::IsSubstring;

LiveOptions probe_options() {
  return {.build = {.folder = WAITLAB_PROBE_DIR,
                    .pg_config = WAITLAB_PG_CONFIG,
                    .cache = WAITLAB_CACHE_DIR}};
}

Scenario scenario_of(const std::string& text) { return parse_scenario(text, "test"); }

Scenario acting(const std::vector<std::string>& deeds) {
  std::string text;
  for (const std::string& deed : deeds) {
    text +=
        "client c" + std::to_string(&deed - deeds.data()) + "\n sql SELECT act('" + deed + "')\n";
  }
  return scenario_of(text);
}

Run play_seed(Host& host, const Scenario& scenario, uint64_t seed) {
  Plan plan = {.strategy = seed % 2 == 0 ? Plan::Strategy::kPct : Plan::Strategy::kRandom,
               .choices = Choices(seed)};
  std::ranges::transform(kFaults, plan.fault_gaps.begin(), &FaultKind::gaps);
  return host.play(scenario, {.plan = &plan});
}

// The first value of each answer, by client.
std::string values_of(const Run& run, size_t client_count) {
  std::vector<std::string> values(client_count);
  run.history.each<Answer>([&](const Answer& it) {
    if (it.slot != kNobody && !it.rows.empty()) values.at(it.slot) += it.rows[0].at(0);
  });
  std::string text;
  for (const std::string& value : values) text += (text.empty() ? "" : " ") + value;
  return text;
}

std::string first_violation(Host& host, const Scenario& scenario) {
  const Trial trial = replay_trial({.host = &host, .scenario = &scenario});
  return trial.failure ? trial.failure->violation.property + ": " + trial.failure->violation.detail
                       : "none";
}

std::optional<Failure> search(Host& host, const Scenario& scenario, uint64_t seed_count) {
  for (uint64_t seed = 0; seed < seed_count; ++seed) {
    Trial trial =
        run_trial(Choices(seed), {.host = &host, .scenario = &scenario, .schedules_max = 1});
    if (trial.failure) return trial.failure;
  }
  return std::nullopt;
}

// The account of the first run whose answers are these.
std::optional<std::string> account_of_outcome(Host& host, Scenario scenario,
                                              const std::string& values) {
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    const Run run = play_seed(host, scenario, seed);
    if (values_of(run, scenario.actors.size()) != values) continue;
    scenario.schedule = run.schedule;
    std::string text;
    for (const AccountLine& line : host.play(scenario, {.keep_account = true}).account) {
      text += line.what() + " @" + line.operation.site.file + '\n';
    }
    return text;
  }
  return std::nullopt;
}

constexpr const char* kBusyScenario = R"(
faults cancel terminate hang-up reload timeout raise exhaust
setup
  sql CREATE TABLE t AS SELECT generate_series(1, 2) AS i
client a
  sql BEGIN; UPDATE t SET i = i WHERE i = 1; UPDATE t SET i = i WHERE i = 2; COMMIT
  sql CREATE TABLE u AS SELECT random(), gen_random_uuid(), clock_timestamp(), pg_backend_pid()
  sql TABLE u
  reconnect
  sql SELECT act('add-locked')
client b
  sql BEGIN; UPDATE t SET i = i WHERE i = 2; UPDATE t SET i = i WHERE i = 1; COMMIT
  sql VACUUM FULL t
  sql CHECKPOINT
client c
  prepared SELECT act('add-locked'), pg_sleep(0.001)
  sync
  sql SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
  | TABLE t
)";

TEST(LiveHost, ASeedGivesOneDigestWhateverRanBeforeAndInAnyServer) {
  const Scenario scenario = scenario_of(kBusyScenario);
  LiveHost first(probe_options());
  std::vector<uint64_t> digests;
  for (uint64_t seed = 0; seed < 10; ++seed)
    digests.push_back(play_seed(first, scenario, seed).digest());
  EXPECT_EQ(std::set(digests.begin(), digests.end()).size(), digests.size());

  LiveHost second(probe_options());
  for (uint64_t seed = digests.size(); seed-- > 0;) {
    // A run that is cut off leaves processes, locks and files in mid-use.
    Plan plain;
    const Playback cut =
        second.rig().play(second.preparation_for(scenario), sql_script(scenario, 0).script,
                          {.step_count_max = 5 + 11 * seed}, plain);
    EXPECT_EQ(cut.ending, Ending::kCutOff);
    Scenario replay = scenario;
    const sim::Run run = play_seed(second, scenario, seed);
    EXPECT_EQ(run.digest(), digests[seed]) << "seed " << seed;
    replay.schedule = run.schedule;
    replay = scenario_of(print_scenario(replay));
    const sim::Run again = second.play(replay, {.keep_account = true});
    EXPECT_EQ(values_of(again, 3), values_of(run, 3)) << "seed " << seed;
    EXPECT_EQ(again.schedule, run.schedule) << "seed " << seed;
  }
}

TEST(LiveHost, EachMisdeedViolatesItsPropertyAndTheServerGoesOn) {
  LiveHost host(probe_options());
  const std::vector<std::pair<std::string, std::string>> misdeeds = {
      {"null", "no-crash: c0 crashes with SIGSEGV on a null pointer at probe.c:"},
      {"assert", "no-crash: c0 fails Assert(zero) at probe.c:"},
      {"panic", "no-crash: c0 aborts after PANIC:  as asked"},
      {"exit", "no-crash: c0 exits with status 3"},
      {"past-shared", "memory-safe: c0 reads 4 bytes at probe.c:"},
      {"past-chunk", "at offset 4 of the 4 bytes from probe.c:"},
      {"after-reset", "which the server has freed"},
      {"after-detach",
       "memory-safe: c0 reads a segment of shared memory that it does not have mapped"},
      {"leak", "no-leak: c0 has lost the 100 bytes"},
      {"keep-lock", "locks-released: c0 waits for its client while it holds an LWLock"},
      {"sleep-for-ever", "everyone-finishes: c0 waits for ever, in Extension:Extension"},
      {"await-flag", "everyone-finishes: c0 spins on shared memory that nobody changes"},
      {"loop", "everyone-finishes: c0 loops without touching shared memory"},
      {"die", "no-crash: a process of the server has died"}};
  for (const auto& [deed, violation] : misdeeds) {
    EXPECT_PRED_FORMAT2(IsSubstring, violation, first_violation(host, acting({deed})));
    EXPECT_EQ(first_violation(host, acting({"add"})), "none") << "after " << deed;
  }
  EXPECT_THROW(host.play(acting({"thread"}), {}), InputError);
  EXPECT_THROW(host.play(acting({"raw-kill"}), {}), InputError);
  EXPECT_EQ(values_of(host.play(acting({"count"}), {}), 1), "0");
  EXPECT_THROW(host.play(scenario_of("setting work_mem=lots\nclient c"), {}), InputError);
}

TEST(LiveHost, FindsRacesAndStaleLoadsOnlyWhereTheyAre) {
  LiveHost host(probe_options());
  EXPECT_FALSE(search(host, acting({"add-locked", "add-locked", "add-locked"}), 100));
  EXPECT_FALSE(search(host, acting({"await-flag", "send"}), 100));
  EXPECT_FALSE(search(host, acting({"await-flag-locked", "await-flag-locked", "send"}), 30));
  EXPECT_FALSE(search(host, acting({"enter-old", "enter-old"}), 200));
  EXPECT_TRUE(search(host, acting({"enter-old", "enter-new"}), 200));
  const std::optional<Failure> race = search(host, acting({"add", "add"}), 400);
  ASSERT_TRUE(race);
  EXPECT_EQ(first_violation(host, race->scenario), "no-race: " + race->violation.detail);

  EXPECT_FALSE(account_of_outcome(host, acting({"send", "receive"}), "0 0"));
  const std::string weak =
      account_of_outcome(host, acting({"send", "receive-unordered"}), "0 0").value_or("");
  EXPECT_PRED_FORMAT2(IsSubstring, "STALE: newest is 1: shared->data, in receive() @probe.c", weak);
  EXPECT_PRED_FORMAT2(IsSubstring, "x86 could not", weak);
  EXPECT_PRED_FORMAT2(
      IsSubstring, "x86 could show",
      account_of_outcome(host, acting({"raise-data", "raise-flag"}), "0 0").value_or(""));
}

TEST(LiveHost, ChecksSeeWhatTheClientsDid) {
  const std::string text = R"(
setup
  sql CREATE TABLE t AS SELECT 1 AS i
client writer
  sql UPDATE t SET i = i + 1
  sql SELECT pg_sleep(0.001)
client reader
  sql SELECT i FROM t
check SELECT * FROM t WHERE i <> )";
  LiveHost host(probe_options());
  EXPECT_FALSE(search(host, scenario_of(text + "2"), 30));
  EXPECT_EQ(first_violation(host, scenario_of(text + "3")),
            "checks-pass: SELECT * FROM t WHERE i <> 3 returns (2)");
}

}  // namespace
}  // namespace waitlab::sim::live
