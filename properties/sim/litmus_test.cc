// The standard litmus tests. Each program is run under every schedule and every stale load, and the
// outcome of interest must appear, or must not, as the C++ memory model says.
#include <gtest/gtest.h>

#include <set>
#include <sstream>

#include "sim/engine/engine.h"
#include "sim/engine/strategies.h"

namespace waitlab::sim {
namespace {

// Threads are separated by '|'. Wx1 writes 1 to x, Rx reads it, Ux adds 1 and reads, and F is a
// fence. A suffix gives the order: a acquire, r release, b both, s seq_cst; none is relaxed. Px
// writes x plainly, Qx reads it plainly, Kx peeks at it, and ?y ends the thread unless y reads as
// non-zero. The outcome is what was read.
struct Litmus {
  const char* name;
  const char* program;
  const char* outcome;
  bool allowed;
};

Order order_of(char suffix) {
  const size_t index = std::string_view("arbs").find(suffix);
  return index == std::string_view::npos ? Order::kRelaxed : static_cast<Order>(index + 1);
}

void run_thread(const std::string& text, uint64_t* memory, std::string& seen) {
  Engine& engine = Engine::instance();
  std::istringstream words(text);
  for (std::string op; words >> op;) {
    const Order order =
        op.size() > (op[0] == 'F' ? 1U : 2U) ? order_of(op.back()) : Order::kRelaxed;
    using enum Operation::Kind;
    const auto of = [&](Operation::Kind kind) {
      return Operation{kind, order, 8,
                       reinterpret_cast<uintptr_t>(memory + (op[0] == 'F' ? 0 : op[1] - 'x'))};
    };
    if (op[0] == 'W') engine.store(of(kStore), op[2] - '0');
    if (op[0] == 'R') seen += std::to_string(engine.load(of(kLoad)));
    if (op[0] == 'U') seen += std::to_string(engine.update(of(kAdd), 1).old);
    if (op[0] == 'F') engine.perform(of(kFence));
    if (op[0] == 'P') engine.perform(of(kPlainWrite));
    if (op[0] == 'Q') engine.perform(of(kPlainRead));
    if (op[0] == 'K') engine.perform(of(kPeek));
    if (op[0] == '?' && engine.load(of(kLoad)) == 0) return;
  }
}

std::set<std::string> outcomes_of(const char* program, bool weak_memory) {
  std::vector<std::string> threads;
  std::istringstream pieces(program);
  for (std::string text; std::getline(pieces, text, '|');) threads.push_back(text);
  Engine& engine = Engine::instance();
  Plan plan = {.strategy = Plan::Strategy::kExhaustive, .bounds = {.preemptions = 10}};
  std::set<std::string> outcomes;
  do {
    const std::unique_ptr<Strategy> strategy = make_strategy(plan);
    engine.reset({.strategy = strategy.get(),
                  .thread_count = static_cast<uint32_t>(threads.size()),
                  .weak_memory = weak_memory});
    auto* memory = static_cast<uint64_t*>(engine.allocate(24, {}));
    std::vector<std::string> seen(threads.size());
    for (ThreadId id = 0; id < threads.size(); ++id) {
      engine.spawn(id, 0, [&, id] { run_thread(threads[id], memory, seen[id]); });
    }
    engine.run();
    std::string outcome;
    for (const std::string& values : seen) outcome += values;
    outcomes.insert(engine.hazards().empty() ? outcome : "race");
  } while (plan.advance());
  return outcomes;
}

constexpr Litmus kLitmusTests[] = {
    {"MessagePassingRelaxed", "Wx1 Wy1 | Ry Rx", "10", true},
    {"MessagePassingReleaseOnly", "Wx1 Wy1r | Ry Rx", "10", true},
    {"MessagePassingAcquireOnly", "Wx1 Wy1 | Rya Rx", "10", true},
    {"MessagePassingReleaseAcquire", "Wx1 Wy1r | Rya Rx", "10", false},
    {"MessagePassingFences", "Wx1 Fr Wy1 | Ry Fa Rx", "10", false},
    {"MessagePassingFenceAndAcquire", "Wx1 Fr Wy1 | Rya Rx", "10", false},
    {"MessagePassingWriterFenceOnly", "Wx1 Fr Wy1 | Ry Rx", "10", true},
    {"MessagePassingFenceTooEarly", "Fr Wx1 Wy1 | Ry Fa Rx", "10", true},
    {"ReleaseStoreIsNoFence", "Wx1 Wz1r Wy1 | Rya Rx", "10", true},
    {"StoreBufferingReleaseAcquire", "Wx1r Rya | Wy1r Rxa", "00", true},
    {"StoreBufferingAcqRelFences", "Wx1 Fb Ry | Wy1 Fb Rx", "00", true},
    {"StoreBufferingSeqCst", "Wx1s Rys | Wy1s Rxs", "00", false},
    {"StoreBufferingSeqCstFences", "Wx1 Fs Ry | Wy1 Fs Rx", "00", false},
    {"CoherenceOfReads", "Wx1 Wx2 | Rx Rx", "21", false},
    {"CoherenceOfOwnWrite", "Wx1 Rx | Wx2", "0", false},
    {"CoherenceThroughAnotherReader", "Wx1 | Rx Wy1r | Rya Rx", "110", false},
    {"CausalityRelaxed", "Wx1 | Rx Wy1 | Ry Rx", "110", true},
    {"IndependentReadsAcquire", "Wx1r | Wy1r | Rxa Rya | Rya Rxa", "1010", true},
    {"IndependentReadsSeqCst", "Wx1s | Wy1s | Rxs Rys | Rys Rxs", "1010", false},
    {"UpdatesAreAtomic", "Ux | Ux", "00", false},
    {"UpdateContinuesARelease", "Wx1 Wy1r | Uy | Rya Rx", "120", false},
    {"StoreEndsARelease", "Wx1 Wy1r | Ry Wy2 | Rya Rx", "120", true},
    {"PlainWritesRace", "Px | Px", "race", true},
    {"PlainWritesBehindARelaxedFlagRace", "Px Wy1 | ?y Px", "race", true},
    {"PlainWritesBehindAReleaseDoNot", "Px Wy1r | ?ya Px", "race", false},
    {"APlainWriteRacesWithALoad", "Px | Rx", "race", true},
    {"APlainWriteRacesWithAStore", "Wx1 | Px", "race", true},
    {"APlainReadRacesWithAStore", "Wx1 | Qx", "race", true},
    {"APlainReadDoesNotRaceWithALoad", "Rx | Qx", "race", false},
    {"APlainWriteBehindAReleaseDoesNotRaceWithALoad", "Px Wy1r | ?ya Rx", "race", false},
    {"APeekRacesWithAnothersStore", "Wx1 | Kx", "race", true},
    {"APeekRacesWithAnothersLaterStore", "Kx Wy1 | ?y Wx1", "race", true},
    {"APeekAtOnesOwnWordDoesNotRace", "Wx1 Kx | Rx", "race", false},
    {"APeekAfterAHandOverDoesNotRace", "Wx1 Wy1r | ?ya Kx", "race", false},
    // C++ allows this, and RC11 does not: a load never sees a store that depends on its running.
    {"LoadBufferingIsNotModelled", "Rx Wy1 | Ry Wx1", "11", false},
};

TEST(Litmus, OutcomesAreAllowedOrForbiddenAsInCpp) {
  for (const Litmus& test : kLitmusTests) {
    const std::set<std::string> outcomes = outcomes_of(test.program, /*weak_memory=*/true);
    EXPECT_EQ(outcomes.contains(test.outcome), test.allowed) << test.name;
  }
}

TEST(Litmus, SequentialMemoryGivesExactlyTheInterleavings) {
  EXPECT_EQ(outcomes_of("Wx1 Ry | Wy1 Rx", false), (std::set<std::string>{"01", "10", "11"}));
  EXPECT_EQ(outcomes_of("Wx1 Wy1 | Ry Rx", false), (std::set<std::string>{"00", "01", "11"}));
}

}  // namespace
}  // namespace waitlab::sim
