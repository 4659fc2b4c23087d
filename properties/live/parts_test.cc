// The parts of the live host that need no server.
#include <gtest/gtest.h>

#include "hooks/trace/input_error.h"
#include "sim/check/checker.h"
#include "sim/engine/scheduler.h"
#include "sim/live/conflicts.h"
#include "sim/live/runtime/spin_detector.h"
#include "sim/live/threads.h"
#include "sim/scenario/parse.h"
#include "sim/scenario/print.h"

namespace waitlab::sim::live {
namespace {

TEST(LiveScenario, PrintsAsItWasWritten) {
  const std::string text = R"(faults cancel hang-up
setting work_mem=1 MB

setup
  sql CREATE TABLE t (
  |   i integer)

client a
  sql SELECT 1 # 2
  prepared SELECT '|'
  sync
  reconnect
  hang-up

check SELECT WHERE false

schedule
  cancel a at 3
  preempt a at 4 for postmaster
  resume server2 at 1 for checker
)";
  const Scenario scenario = parse_scenario(text, "test");
  EXPECT_EQ(scenario.setup.at(0), "CREATE TABLE t (\n  i integer)");
  EXPECT_EQ(print_scenario(scenario), text);
  for (const char* bad :
       {"client a\n| x", "client a\n sql", "setting x\nclient a", "client checker\n sql x"}) {
    EXPECT_THROW(parse_scenario(bad, "test"), InputError) << bad;
  }
}

TEST(ThreadMap, IsAPermutation) {
  for (Scenario scenario; scenario.actors.size() <= kClientsMax; scenario.actors.emplace_back()) {
    const ThreadMap map(scenario);
    EXPECT_EQ(map.slot_of(kChecker), scenario.actors.size());
    for (ThreadId thread = 0; thread < kThreadsMax; ++thread) {
      EXPECT_EQ(map.thread_of(map.slot_of(thread)), thread);
    }
  }
}

bool spins_within(uint32_t load_count, const std::function<uintptr_t(uint32_t)>& address_of_load) {
  SpinDetector detector;
  for (uint32_t i = 0; i < load_count; ++i) {
    if (detector.is_spinning(1, address_of_load(i))) return true;
  }
  return false;
}

TEST(SpinDetector, TellsACycleFromAScan) {
  for (uint32_t period = 1; period <= 100; ++period) {
    EXPECT_TRUE(spins_within(100 * period, [&](uint32_t i) { return 8 + i % period; })) << period;
  }
  EXPECT_FALSE(spins_within(10'000, [](uint32_t i) { return i % 2 == 0 ? 8 : 8 + i; }));
}

constexpr Touch kStore = {.offset = 56, .size = 16, .code = 1, .thread = 0, .is_store = true};
constexpr Touch kLoad = {.offset = 68, .size = 4, .code = 2, .thread = 1};

TEST(Conflicts, NeedTwoThreadsAStoreAndACommonByte) {
  const auto kinds_of = [](const std::vector<MadeTouch>& touches) {
    return Conflicts().learn(touches);
  };
  const auto load_by = [](ThreadId thread, uint32_t offset) {
    return MadeTouch{{offset, kLoad.size, kLoad.code, thread}};
  };
  EXPECT_EQ(kinds_of({{kStore}, {kLoad}, {kLoad}}).size(), 1);
  EXPECT_TRUE(kinds_of({{kStore}, load_by(0, 68)}).empty());
  EXPECT_TRUE(kinds_of({{kStore}, load_by(1, 72), load_by(1, 52)}).empty());
  EXPECT_TRUE(kinds_of({{kLoad}, load_by(0, 68)}).empty());
  EXPECT_NE(kinds_of({{kStore}, {kLoad}}), kinds_of({{kLoad}, {kStore}}));
  EXPECT_NE(kinds_of({{kStore}, {kLoad}}), kinds_of({{kStore}, {kLoad, /*could_be_stale=*/true}}));
}

// Two threads take nine steps each: a dot for a step of no interest, and in the middle S for the
// first thread's store or L for the second's load. Returns the steps in the order taken.
std::string steps_under(const Ambush& ambush, uint64_t seed) {
  Plan plan = {.strategy = Plan::Strategy::kRandom, .choices = Choices(seed)};
  AmbushStrategy strategy(make_strategy(plan), ambush, [] {});
  Scheduler scheduler;
  scheduler.reset(&strategy);
  scheduler.start(0, 0);
  scheduler.start(1, 0);
  std::array<std::string_view, 2> left = {"....S....", "....L...."};
  std::array<bool, 2> has_approached{};
  std::string taken;
  for (ThreadId thread = scheduler.begin(); thread != kNoThread;) {
    if (std::exchange(has_approached[thread], false)) {
      taken += left[thread][0];
      left[thread].remove_prefix(1);
    } else if (left[thread].empty()) {
      thread = scheduler.end();
    } else {
      const char next = left[thread][0];
      strategy.approach(next == 'S' ? kStore : next == 'L' ? kLoad : Touch{.thread = thread});
      has_approached[thread] = true;
      thread = scheduler.step({});
    }
  }
  return taken;
}

TEST(Ambush, PutsTwoAccessesTogetherWhateverTheUsualStrategyDoes) {
  Touch absent = kLoad;
  absent.code = 3;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    EXPECT_EQ(steps_under({kStore, kLoad, 0}, seed), "........SL........");
    EXPECT_EQ(steps_under({kLoad, kStore, 2}, seed), "........L..S......");
    EXPECT_EQ(steps_under({kStore, absent, 0}, seed).size(), 18);
  }
}

// The properties that a history with these waits of pid 7, and this answer, violates.
std::string violated_by(Answer answer) {
  const Scenario scenario = parse_scenario("client a\n sql x", "test");
  answer.slot = 0;
  answer.pid = 7;
  const History history = {
      {ServerWait{7, "IO:A", 10'000, 20'000}, ServerWait{7, "IO:B", 30'000, 90'000},
       ServerWait{7, "IO:B", 95'000, 99'000}, ServerWait{7, "Lock:tuple", 100'000, 120'000},
       ServerWait{7, "Lock:tuple", 130'000, 150'000}, answer,
       ServerRun{0, {}, std::make_shared<std::vector<ServerWait>>()}}};
  Checker checker(scenario, 0);
  std::string names;
  for (const Violation& violation : checker.finish(history).violations())
    names += violation.property;
  return names;
}

TEST(ServerProperties, JudgeATraceByTheTrueWaits) {
  const auto judge = [](std::vector<std::string> second) {
    return violated_by(
        {.sql = "SELECT * FROM pg_backend_wait_event_trace",
         .columns = {"seq", "timestamp_ns", "wait_event_type", "wait_event", "duration_us"},
         .rows = {{"0", "20000", "IO", "A", "10"}, std::move(second)}});
  };
  EXPECT_EQ(judge({"1", "89000", "IO", "B", "58"}), "");
  EXPECT_EQ(judge({"1", "89000", "IO", "A", "10"}), "trace-rows-true");
  EXPECT_EQ(judge({"1", "89000", "IO", "B", "70"}), "trace-rows-true");
  EXPECT_EQ(judge({"1", "150000", "Lock", "tuple", "50"}), "");
  EXPECT_EQ(judge({"1", "150000", "Lock", "tuple", "55"}), "trace-rows-true");
  EXPECT_EQ(judge({"1", "99000", "IO", "B", "69"}), "trace-rows-true");
  EXPECT_EQ(judge({"1", "20000", "IO", "A", "10"}), "trace-rows-true");
  EXPECT_EQ(judge({"0", "89000", "IO", "B", "58"}), "trace-rows-in-order");
  EXPECT_EQ(judge({"1", "19000", "Query", "Idle", "0"}), "trace-rows-in-order");
}

TEST(ServerProperties, JudgeStatisticsByTheTrueWaits) {
  const auto judge = [](const char* calls, const char* total_ms, const char* max_us,
                        const char* histogram) {
    return violated_by({.sql = "SELECT * FROM pg_stat_wait_event_timing",
                        .columns = {"pid", "wait_event_type", "wait_event", "calls",
                                    "total_time_ms", "max_time_us", "histogram"},
                        .rows = {{"7", "IO", "A", calls, total_ms, max_us, histogram}}});
  };
  EXPECT_EQ(judge("1", "0.01", "10", "{0,0,0,0,1,0}"), "");
  EXPECT_EQ(judge("2", "0.01", "10", "{0,0,0,0,2,0}"), "timing-rows-true");
  EXPECT_EQ(judge("1", "0.02", "20", "{0,0,0,0,0,1}"), "timing-rows-true");
  EXPECT_EQ(judge("1", "0.01", "9", "{0,0,0,0,1,0}"), "timing-rows-true");
  EXPECT_EQ(judge("1", "0.01", "10", "{0,0,0,1,0,0}"), "timing-rows-true");
}

}  // namespace
}  // namespace waitlab::sim::live
