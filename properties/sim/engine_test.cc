#include <gtest/gtest.h>

#include <set>

#include "sim/engine/engine.h"
#include "sim/engine/strategies.h"
#include "sim/ring/ring_workload.h"

namespace waitlab::sim {
namespace {

// Two threads of three steps each; returns who took each step.
std::string interleave(Strategy& strategy) {
  Engine& engine = Engine::instance();
  engine.reset({.strategy = &strategy});
  std::string order;
  for (ThreadId id = 0; id < 2; ++id) {
    engine.spawn(id, 0, [&, id] {
      for (int step = 0; step < 3; ++step) {
        errno = static_cast<int>(id) + 1;
        engine.pass("", {});
        order += errno == static_cast<int>(id) + 1 ? static_cast<char>('a' + id) : '!';
      }
    });
  }
  engine.run();
  return order;
}

std::set<std::string> every_interleaving(uint32_t preemptions) {
  ExhaustiveStrategy strategy({.preemptions = preemptions});
  std::set<std::string> orders;
  do {
    orders.insert(interleave(strategy));
  } while (strategy.advance());
  return orders;
}

std::optional<Hazard> hazard_of(const std::function<void(Engine&, ThreadId)>& body) {
  Engine& engine = Engine::instance();
  ReplayStrategy plain({});
  engine.reset({.strategy = &plain});
  for (ThreadId id = 0; id < 2; ++id) engine.spawn(id, 0, [&, id] { body(engine, id); });
  engine.run();
  return engine.hazard();
}

TEST(EngineSearch, ExhaustiveFindsEveryInterleavingWithinItsBound) {
  EXPECT_EQ(every_interleaving(0), std::set<std::string>{"aaabbb"});
  EXPECT_EQ(every_interleaving(1), (std::set<std::string>{"aaabbb", "aabbba", "abbbaa", "bbbaaa"}));
  EXPECT_EQ(every_interleaving(6).size(), 20U);  // 6 choose 3, and none with a foreign errno.
}

TEST(EngineSearch, AWrittenScheduleRepeatsTheRun) {
  std::set<std::string> orders;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    Choices choices(seed);
    RandomStrategy random(choices);
    PctStrategy pct(choices, 6);
    const std::string order = interleave(seed % 2 == 0 ? static_cast<Strategy&>(random) : pct);
    ReplayStrategy replay(Engine::instance().schedule());
    ASSERT_EQ(interleave(replay), order) << "seed " << seed;
    orders.insert(order);
  }
  EXPECT_EQ(orders.size(), 20U);
}

TEST(EngineSearch, TheRingIsExhaustedAtThreePreemptionsWithNoAlarm) {
  RingRunner runner({.capacity = 4, .append_count = 6});
  ExhaustiveStrategy strategy({.preemptions = 3});
  uint64_t schedule_count = 0;
  std::set<std::pair<size_t, uint64_t>> outcomes;
  do {
    const Findings findings = runner.run(strategy);
    if (findings.violation)
      FAIL() << findings.violation->detail << " in schedule " << schedule_count;
    ++schedule_count;
    outcomes.emplace(runner.reads()[0].records.size(), runner.reads()[0].read.lost_count);
  } while (strategy.advance());
  std::cout << schedule_count << " schedules\n";
  // Two records are overwritten, and the reader was seen to lose none, one and both.
  EXPECT_TRUE(outcomes.contains({4, 0}) && outcomes.contains({3, 1}) && outcomes.contains({2, 2}));
}

TEST(EngineHazards, SpinningIsReported) {
  const auto hazard = hazard_of([](Engine& engine, ThreadId) {
    for (;;) engine.pass("", {});
  });
  ASSERT_TRUE(hazard);
  EXPECT_EQ(hazard->kind, Hazard::Kind::kStuck);
}

TEST(EngineHazards, ALockThatIsNeverReleasedIsReported) {
  const auto hazard = hazard_of([](Engine& engine, ThreadId) {
    while (!engine.try_lock(0, true, {})) engine.wait_for_lock(0);
  });
  ASSERT_TRUE(hazard);
  EXPECT_EQ(hazard->kind, Hazard::Kind::kStuck);
}

TEST(EngineHazards, UseAfterFreeNamesBothPlaces) {
  const auto hazard = hazard_of([](Engine& engine, ThreadId) {
    void* memory = engine.allocate(8, {});
    engine.deallocate(memory, {"free.c", 1});
    engine.load({memory, 8}, Order::kRelaxed, {"use.c", 2});
  });
  ASSERT_TRUE(hazard);
  EXPECT_EQ(hazard->detail, "uses, at use.c:2, memory that was freed at free.c:1");
}

TEST(ChoiceStream, BytesThatRunOutGiveTheSimplestChoice) {
  const std::array<uint8_t, 2> bytes = {7, 200};
  Choices choices(bytes);
  EXPECT_EQ(choices.split().below(256), 200U);
  EXPECT_EQ(choices.below(5), 2U);
  EXPECT_EQ(choices.below(1000), 200U * 256 % 1000);
  EXPECT_EQ(choices.below(5), 0U);
  EXPECT_FALSE(choices.chance(9, 10));
}

}  // namespace
}  // namespace waitlab::sim
