// Loops and locks in a proof: nothing is cut off in silence.
#include <gtest/gtest.h>
#include <waitlab/subject.h>

#include <set>

#include "properties/proof/enumerate.h"

namespace waitlab::sim {
namespace {

struct Results {
  std::set<uint64_t> values;  // Of the second word, in the end.
  Enumeration counts;
};

Results results_of(uint32_t thread_count, const std::function<void(ThreadId, uint64_t*)>& body,
                   bool is_weak = true) {
  Results results;
  uint64_t* words = nullptr;
  const auto noting_body = [&](ThreadId id, uint64_t* memory) { body(id, words = memory); };
  results.counts = enumerate(
      thread_count,
      [&](Strategy& it) { run_threads(it, thread_count, true, noting_body, is_weak); },
      [&](const Execution&) { results.values.insert(words[1]); });
  return results;
}

void add_one_unsafely(uint64_t* word) {
  waitlab_store(word, waitlab_load(word, WAITLAB_RELAXED) + 1, WAITLAB_RELAXED);
}

Results count_under_spinlock(waitlab_order taking) {
  return results_of(2, [=](ThreadId, uint64_t* memory) {
    while (waitlab_exchange(&memory[0], 1, taking) != 0) continue;
    add_one_unsafely(&memory[1]);
    waitlab_store(&memory[0], 0, WAITLAB_RELEASE);
  });
}

TEST(Loops, ASpinlockIsProvedAndAWeakOneIsRefuted) {
  const Results right = count_under_spinlock(WAITLAB_ACQUIRE);
  EXPECT_EQ(right.counts.stuck_count, 0U);
  EXPECT_EQ(right.values, std::set<uint64_t>{2});
  EXPECT_EQ(count_under_spinlock(WAITLAB_RELAXED).values, (std::set<uint64_t>{1, 2}));
}

TEST(Loops, AWeakCompareExchangeIsRetriedUntilItSucceeds) {
  const Results results = results_of(2, [](ThreadId, uint64_t* memory) {
    uint64_t seen = 0;
    while (!waitlab_compare_exchange_explicit(&memory[1], &seen, seen + 1, true, WAITLAB_RELAXED,
                                              WAITLAB_RELAXED))
      continue;
  });
  EXPECT_EQ(results.counts.stuck_count, 0U);
  EXPECT_EQ(results.values, std::set<uint64_t>{2});
}

TEST(Loops, ALoopThatCountsItsTriesIsFollowedToItsEnd) {
  const Results results = results_of(2, [](ThreadId id, uint64_t* memory) {
    if (id == 1) return waitlab_store(&memory[0], 1, WAITLAB_RELAXED);
    uint64_t try_count = 0;
    while (try_count < 9 && waitlab_load(&memory[0], WAITLAB_RELAXED) == 0) ++try_count;
    waitlab_store(&memory[1], try_count, WAITLAB_RELAXED);
  });
  EXPECT_EQ(results.values.size(), 10U);
}

TEST(Loops, ASpinThatSomeExecutionNeverLeavesIsAHang) {
  const auto wait_for = [](uint64_t wanted) {
    return results_of(2, [=](ThreadId id, uint64_t* memory) {
      for (uint64_t value = 1; id == 1 && value <= 2; ++value)
        waitlab_store(&memory[0], value, WAITLAB_RELAXED);
      while (id == 0 && waitlab_load(&memory[0], WAITLAB_RELAXED) != wanted) continue;
    });
  };
  EXPECT_EQ(wait_for(2).counts.stuck_count, 0U);
  EXPECT_EQ(wait_for(1).counts.stuck_count, 1U);
  EXPECT_EQ(Engine::instance().hazards().at(0).kind, Hazard::Kind::kStuck);
}

// As PostgreSQL reads a backend's status: a plain copy, until the count is even and has not moved.
Results copy_under_counter(bool writer_finishes) {
  return results_of(2, [=](ThreadId id, uint64_t* memory) {
    if (id == 0) {
      open_seam({.has_racy_copies = true});
      waitlab_store(&memory[0], 1, WAITLAB_RELAXED);
      waitlab_fence(WAITLAB_RELEASE);
      waitlab_note_write(&memory[2], 16);
      memory[2] = memory[3] = 4;
      waitlab_store(&memory[0], writer_finishes ? 2 : 3, WAITLAB_RELEASE);
      return;
    }
    for (;;) {
      const uint64_t count = waitlab_load(&memory[0], WAITLAB_ACQUIRE);
      waitlab_note_read(&memory[2], 16);
      const uint64_t sum = memory[2] + memory[3];
      waitlab_fence(WAITLAB_ACQUIRE);
      if (waitlab_load(&memory[0], WAITLAB_RELAXED) != count || count % 2 != 0) continue;
      return waitlab_store(&memory[1], sum, WAITLAB_RELAXED);
    }
  });
}

TEST(Loops, ARacyCopyIsRetriedUntilItIsWholeOrForEver) {
  const Results results = copy_under_counter(/*writer_finishes=*/true);
  EXPECT_EQ(results.counts.stuck_count, 0U);
  EXPECT_EQ(results.values, (std::set<uint64_t>{0, 8}));
  EXPECT_EQ(copy_under_counter(/*writer_finishes=*/false).counts.stuck_count, 1U);
  EXPECT_EQ(Engine::instance().hazards().at(0).kind, Hazard::Kind::kStuck);
}

TEST(Locks, EachOrderOfHoldersIsOneExecutionAndReadersCommute) {
  const auto hold = [](uint32_t exclusive_count) {
    return results_of(3,
                      [=](ThreadId id, uint64_t* /*memory*/) {
                        waitlab_lock(0, id < exclusive_count);
                        waitlab_unlock(0);
                      })
        .counts.execution_count;
  };
  EXPECT_EQ(hold(3), 6U);
  EXPECT_EQ(hold(1), 4U);  // Each reader comes before the writer, or after.
  EXPECT_EQ(hold(0), 1U);
}

TEST(Locks, ATryIsSeenToFailAndToSucceed) {
  const Results results = results_of(2, [](ThreadId id, uint64_t* memory) {
    if (id == 0) waitlab_lock(0, true);
    if (id == 1 && !waitlab_try_lock(0)) return waitlab_store(&memory[1], 7, WAITLAB_RELAXED);
    waitlab_unlock(0);
  });
  EXPECT_EQ(results.values, (std::set<uint64_t>{0, 7}));
  EXPECT_EQ(results.counts.execution_count, 3U);
}

TEST(Locks, TwoTakenInOppositeOrdersDeadlock) {
  const Results results = results_of(2, [](ThreadId id, uint64_t* /*memory*/) {
    waitlab_lock(id, true);
    waitlab_lock(1 - id, true);
    waitlab_unlock(0);
    waitlab_unlock(1);
  });
  EXPECT_EQ(results.counts.stuck_count, 1U);
  EXPECT_EQ(Engine::instance().hazards().at(0).kind, Hazard::Kind::kStuck);
}

TEST(SequentialMemory, HasJustTheInterleavings) {
  const auto count = [](ThreadId, uint64_t* memory) { add_one_unsafely(&memory[1]); };
  const Results results = results_of(2, count, /*is_weak=*/false);
  EXPECT_EQ(results.values, (std::set<uint64_t>{1, 2}));
  EXPECT_EQ(results.counts.execution_count, 4U);
}

}  // namespace
}  // namespace waitlab::sim
