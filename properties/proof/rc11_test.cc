// Random programs, run by the engine and worked out from RC11's axioms. The two must give the same
// executions. WAITLAB_PROGRAMS=N tries more of them.
#include <gtest/gtest.h>
#include <waitlab/subject.h>

#include "properties/proof/enumerate.h"
#include "properties/proof/rc11.h"

namespace waitlab::sim {
namespace {

using rc11::Instruction;
using rc11::Mode;

rc11::Program random_program(uint64_t seed, uint32_t size_max) {
  using enum Instruction::Kind;
  Choices choices(seed);
  // Some programs are mostly seq_cst, where the subtle cases are.
  const uint32_t seq_cst_in_8 = choices.one_of(std::array{0U, 2U, 5U, 7U});
  const auto mode = [&](std::initializer_list<Mode> others) {
    return choices.chance(seq_cst_in_8, 8) ? Mode::kSeqCst
                                           : others.begin()[choices.below(uint32_t(others.size()))];
  };
  const uint32_t word_count = choices.one_of(std::array{1U, 2U, 2U, 2U, 3U});
  const uint32_t update_weight = choices.below(2);
  const std::array<uint32_t, 6> weights = {
      5, 5, update_weight, update_weight, update_weight, 3 * choices.below(2)};
  rc11::Program program(choices.between(2, 4));
  const uint32_t size = choices.between(4, size_max);
  for (uint32_t index = 0; index < size; ++index) {
    Instruction it = {static_cast<Instruction::Kind>(choices.weighted(weights))};
    it.mode = it.kind == kLoad    ? mode({Mode::kRelaxed, Mode::kAcquire})
              : it.kind == kStore ? mode({Mode::kRelaxed, Mode::kRelease})
                                  : mode({it.kind == kFence ? Mode::kSeqCst : Mode::kRelaxed,
                                          Mode::kAcquire, Mode::kRelease, Mode::kAcqRel});
    it.word = int(choices.below(word_count));
    it.value = 10 * (it.word + 1) + int(index);
    it.expected = choices.chance(1, 2) ? 0 : 10 * (it.word + 1) + int(choices.below(size));
    it.mode_on_failure = mode({Mode::kRelaxed, Mode::kAcquire});
    program[index % program.size()].push_back(it);
  }
  return program;
}

std::string program_text(const rc11::Program& program) {
  std::ostringstream text;
  for (const std::vector<Instruction>& thread : program) {
    for (const Instruction& it : thread) {
      text << std::array{"load", "store", "exchange", "cas", "weak-cas", "fence"}[size_t(it.kind)]
           << '.' << "-arbs"[size_t(it.mode)] << "-arbs"[size_t(it.mode_on_failure)] << ' '
           << "xyz"[it.word] << ' ' << it.expected << '>' << it.value << "; ";
    }
    text << '\n';
  }
  return text.str();
}

// The three words have 1, 2 and 8 bytes.
void carry_out(const Instruction& it, uint64_t* memory, std::vector<int>& reads) {
  using enum Instruction::Kind;
  const auto order = static_cast<waitlab_order>(it.mode);
  const size_t size = std::array{1, 2, 8}[it.word];
  void* word = memory + it.word;
  const waitlab_site site = {"program", it.value};
  uint64_t found = it.expected;
  if (it.kind == kFence) return waitlab_fence_at(order, site);
  if (it.kind == kStore) return waitlab_store_at(word, size, it.value, order, site);
  if (it.kind == kLoad) found = waitlab_load_at(word, size, order, site);
  if (it.kind == kExchange) found = waitlab_exchange_at(word, size, it.value, order, site);
  if (it.kind == kStrongCas || it.kind == kWeakCas) {
    waitlab_compare_exchange_explicit_at(word, size, &found, it.value, it.kind == kWeakCas, order,
                                         static_cast<waitlab_order>(it.mode_on_failure), site);
  }
  reads.push_back(int(found));
}

std::string run_program(const rc11::Program& program, Strategy& strategy, bool is_causal) {
  std::vector<std::vector<int>> reads(program.size());
  run_threads(strategy, uint32_t(program.size()), is_causal, [&](ThreadId id, uint64_t* memory) {
    for (const Instruction& it : program[id]) carry_out(it, memory, reads[id]);
  });
  std::vector<int> all_reads;
  for (const std::vector<int>& own : reads)
    all_reads.insert(all_reads.end(), own.begin(), own.end());
  std::vector<std::vector<int>> stores(rc11::kWordCount);
  const StoreHistory& history = Engine::instance().memory().model.stores;
  for (WordId word = 0; word < history.word_count(); ++word) {
    for (StoreId id = history.at_age(word, 0); history[id].value != 0; id = history[id].older) {
      std::vector<int>& order = stores.at(history[id].value / 10 - 1);
      order.insert(order.begin(), int(history[id].value));
    }
  }
  return rc11::execution_text(all_reads, stores);
}

TEST(Rc11, AProofVisitsEachAllowedExecutionOnce) {
  const char* wanted = std::getenv("WAITLAB_PROGRAMS");
  const uint64_t program_count = wanted != nullptr ? std::strtoull(wanted, nullptr, 10) : 1500;
  Enumeration sum;
  for (uint64_t seed = 1; seed <= program_count; ++seed) {
    const rc11::Program program = random_program(seed, 7);
    std::string last;
    std::set<std::string> visited;
    const Enumeration counts = enumerate(
        uint32_t(program.size()), [&](Strategy& it) { last = run_program(program, it, true); },
        [&](const Execution&) { visited.insert(last); });
    ASSERT_EQ(visited, rc11::executions_of(program)) << "seed " << seed << '\n'
                                                     << program_text(program);
    ASSERT_EQ(counts.execution_count, visited.size()) << "seed " << seed << '\n'
                                                      << program_text(program);
    sum.execution_count += counts.execution_count;
    sum.schedule_count += counts.schedule_count;
  }
  std::cout << sum.execution_count << " executions in " << sum.schedule_count << " schedules\n";
  EXPECT_LT(sum.schedule_count, sum.execution_count * 3 / 2);
}

TEST(Rc11, ARandomSearchReachesTheSameExecutionsAndEachReplays) {
  for (uint64_t seed = 1; seed <= 150; ++seed) {
    const rc11::Program program = random_program(seed, 5);
    const std::set<std::string> allowed = rc11::executions_of(program);
    std::set<std::string> reached;
    for (uint64_t run = 0; run < 200 || (reached != allowed && run < 200'000); ++run) {
      Plan plan = {.strategy = run % 2 == 0 ? Plan::Strategy::kRandom : Plan::Strategy::kPct,
                   .choices = Choices(run),
                   .expected_step_count = 5};
      const std::string execution = run_program(program, *make_strategy(plan), false);
      ASSERT_TRUE(allowed.contains(execution)) << execution << " of seed " << seed << '\n'
                                               << program_text(program);
      if (!reached.insert(execution).second) continue;
      Plan replay = {.schedule = Engine::instance().schedule()};
      ASSERT_EQ(run_program(program, *make_strategy(replay), false), execution) << "seed " << seed;
    }
    ASSERT_EQ(reached, allowed) << "seed " << seed << '\n' << program_text(program);
  }
}

// Random programs of the size that brute force can afford seldom have these shapes.
TEST(Rc11, SeqCstIsNoStrongerThanTheAxiomsInTheKnownHardCases) {
  using enum Instruction::Kind;
  const auto load = [](Mode mode, int word) { return Instruction{kLoad, mode, word}; };
  const auto store = [](Mode mode, int value) {
    return Instruction{kStore, mode, value / 10 - 1, value};
  };
  constexpr Mode kSc = Mode::kSeqCst;
  constexpr Mode kRelaxed = Mode::kRelaxed;
  const Instruction fence = {kFence, kSc};
  const rc11::Program programs[] = {{{store(kSc, 10)},
                                     {store(kSc, 20)},
                                     {load(Mode::kAcquire, 0), load(kSc, 1)},
                                     {load(Mode::kAcquire, 1), load(kSc, 0)}},
                                    {{store(kRelaxed, 10)},
                                     {store(kRelaxed, 20)},
                                     {load(kRelaxed, 0), fence, load(kRelaxed, 1)},
                                     {load(kRelaxed, 1), fence, load(kRelaxed, 0)}},
                                    {{store(kSc, 10), store(Mode::kRelease, 20)},
                                     {{kExchange, kSc, 1, 21}, load(kRelaxed, 1)},
                                     {store(kSc, 22), load(kSc, 0)}},
                                    {{store(kSc, 10), store(Mode::kRelease, 30)},
                                     {load(Mode::kAcquire, 2), load(kSc, 1)},
                                     {store(kSc, 20), load(kSc, 0)}},
                                    {{store(kRelaxed, 10), store(Mode::kRelease, 30)},
                                     {load(Mode::kAcquire, 2), fence, load(kRelaxed, 1)},
                                     {store(kRelaxed, 20), fence, load(kRelaxed, 0)}}};
  for (const rc11::Program& program : programs) {
    std::string last;
    std::set<std::string> visited;
    enumerate(
        uint32_t(program.size()), [&](Strategy& it) { last = run_program(program, it, true); },
        [&](const Execution&) { visited.insert(last); });
    EXPECT_EQ(visited, rc11::executions_of(program)) << program_text(program);
  }
}

}  // namespace
}  // namespace waitlab::sim
