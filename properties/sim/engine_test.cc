#include <gtest/gtest.h>

#include <set>

#include "properties/sim/bare_ring.h"

namespace waitlab::sim {
namespace {

// Two threads of three steps each; returns who took each step.
std::string interleave(Plan& plan) {
  const std::unique_ptr<Strategy> strategy = make_strategy(plan);
  Engine& engine = Engine::instance();
  engine.reset({.strategy = strategy.get(), .thread_count = 2});
  std::string order;
  for (ThreadId id = 0; id < 2; ++id) {
    engine.spawn(id, 0, [&, id] {
      for (int step = 0; step < 3; ++step) {
        errno = static_cast<int>(id) + 1;
        engine.perform({Operation::Kind::kWait});
        order += errno == static_cast<int>(id) + 1 ? static_cast<char>('a' + id) : '!';
      }
    });
  }
  engine.run();
  return order;
}

std::set<std::string> every_interleaving(uint32_t preemptions) {
  Plan plan = {.strategy = Plan::Strategy::kExhaustive, .bounds = {.preemptions = preemptions}};
  std::set<std::string> orders;
  do {
    orders.insert(interleave(plan));
  } while (plan.advance());
  return orders;
}

std::optional<Hazard> hazard_of(const std::function<void(Engine&, ThreadId)>& body) {
  Engine& engine = Engine::instance();
  Plan plain;
  const std::unique_ptr<Strategy> strategy = make_strategy(plain);
  engine.reset({.strategy = strategy.get(), .thread_count = 2});
  for (ThreadId id = 0; id < 2; ++id) engine.spawn(id, 0, [&, id] { body(engine, id); });
  engine.run();
  return engine.hazards().empty() ? std::nullopt : std::optional(engine.hazards()[0]);
}

TEST(EngineSearch, ExhaustiveFindsEveryInterleavingWithinItsBound) {
  EXPECT_EQ(every_interleaving(0), std::set<std::string>{"aaabbb"});
  EXPECT_EQ(every_interleaving(1), (std::set<std::string>{"aaabbb", "aabbba", "abbbaa", "bbbaaa"}));
  EXPECT_EQ(every_interleaving(6).size(), 20U);  // 6 choose 3, and none with a foreign errno.
}

TEST(EngineSearch, AWrittenScheduleRepeatsTheRun) {
  std::set<std::string> orders;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    Plan plan = {.strategy = seed % 2 == 0 ? Plan::Strategy::kRandom : Plan::Strategy::kPct,
                 .choices = Choices(seed),
                 .expected_step_count = 6};
    const std::string order = interleave(plan);
    Plan replay = {.schedule = Engine::instance().schedule()};
    ASSERT_EQ(interleave(replay), order) << "seed " << seed;
    orders.insert(order);
  }
  EXPECT_EQ(orders.size(), 20U);
}

TEST(EngineSearch, TheRingIsExhaustedAtThreePreemptionsWithNoAlarm) {
  Plan plan = {.strategy = Plan::Strategy::kExhaustive, .bounds = {.preemptions = 3}};
  uint64_t schedule_count = 0;
  std::set<std::pair<size_t, uint64_t>> outcomes;
  do {
    const RingSnapshot snapshot = snapshot_bare_ring(*make_strategy(plan));
    if (!snapshot.is_right) FAIL() << "in schedule " << schedule_count;
    ++schedule_count;
    outcomes.emplace(snapshot.record_count, snapshot.lost_count);
  } while (plan.advance());
  std::cout << schedule_count << " schedules\n";
  // Two records are overwritten, and the reader was seen to lose none, one and both.
  EXPECT_TRUE(outcomes.contains({4, 0}) && outcomes.contains({3, 1}) && outcomes.contains({2, 2}));
}

class Listener final : public Strategy {
 public:
  Listener() { is_always_asked = true; }
  ThreadId preempt(const Point& point, ThreadSet /*able*/) override {
    heard.push_back(point.operation);
    return point.thread;
  }
  ThreadId resume(const Point& /*point*/, ThreadSet /*able*/, ThreadId usual) override {
    return usual;
  }
  uint32_t staleness(const Point& /*point*/, uint32_t /*max*/) override { return 0; }
  bool fault(const Point& /*point*/, FaultId /*fault*/) override { return false; }
  bool fails_spuriously(const Point& /*point*/) override { return false; }

  std::vector<Operation> heard;
};

TEST(EngineSteps, AStrategySeesEachOperationAndEachUseOfSharedState) {
  Engine& engine = Engine::instance();
  Listener listener;
  engine.reset({.strategy = &listener, .thread_count = 1, .is_causal = true});
  const auto address = reinterpret_cast<uintptr_t>(engine.allocate(8, {}));
  SharedState<int> state;
  engine.spawn(0, 0, [&] {
    engine.store({Operation::Kind::kStore, Order::kRelease, 4, address + 4}, 1);
    state.write() = 1;
  });
  engine.run();
  const auto store = std::ranges::find(listener.heard, Operation::Kind::kStore, &Operation::kind);
  ASSERT_NE(store, listener.heard.end());
  EXPECT_EQ(std::tuple(store->address, store->size, store->order),
            std::tuple(address + 4, 4U, Order::kRelease));
  EXPECT_EQ(std::ranges::count(listener.heard, Operation::Kind::kWriteState, &Operation::kind), 1);
}

TEST(EngineHazards, SpinningIsReported) {
  const auto hazard = hazard_of([](Engine& engine, ThreadId) {
    for (;;) engine.perform({Operation::Kind::kWait});
  });
  ASSERT_TRUE(hazard);
  EXPECT_EQ(hazard->kind, Hazard::Kind::kStuck);
}

TEST(EngineHazards, ALockThatIsNeverReleasedIsReported) {
  const auto hazard = hazard_of([](Engine& engine, ThreadId) {
    while (!engine.try_lock({Operation::Kind::kLock})) engine.wait_for_lock(0);
  });
  ASSERT_TRUE(hazard);
  EXPECT_EQ(hazard->kind, Hazard::Kind::kStuck);
}

TEST(EngineHazards, UseAfterFreeNamesBothPlaces) {
  const auto hazard = hazard_of([](Engine& engine, ThreadId) {
    const auto address = reinterpret_cast<uintptr_t>(engine.allocate(8, {}));
    engine.perform({.kind = Operation::Kind::kFree, .address = address, .site = {"free.c", 1}});
    engine.load({Operation::Kind::kLoad, Order::kRelaxed, 8, address, {"use.c", 2}});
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
