// The collector's start and end, on a host that refuses one allocation and counts what is held.
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>

#include "hooks/record/collector.h"

namespace waitlab::platform {
namespace {

std::map<void*, size_t> held_blocks;
int requests_until_refusal = 0;  // At 0 or below, none is refused.

}  // namespace

void* allocate(size_t size) {
  if (--requests_until_refusal == 0) return nullptr;
  void* const memory = std::calloc(1, size);
  held_blocks[memory] = size;
  return memory;
}

void deallocate(void* memory, size_t size) {
  ASSERT_TRUE(held_blocks.contains(memory)) << "freed twice, or never allocated";
  EXPECT_EQ(held_blocks[memory], size);
  held_blocks.erase(memory);
  std::free(memory);
}

void lock(LockId /*id*/, LockMode /*mode*/) {}
bool try_lock(LockId /*id*/) { return true; }
void unlock(LockId /*id*/) {}

}  // namespace waitlab::platform

namespace waitlab::record {
namespace {

constexpr waitlab_config kValid = {
    .slot_count = 2, .ring_capacity = 2, .max_tranches = 2, .io_bucket_count = 2};

TEST(CollectorLife, AnyRefusedAllocationFailsTheStartAndLeaksNothing) {
  for (int refused = 1;; ++refused) {
    platform::requests_until_refusal = refused;
    Collector* const collector = Collector::create(kValid);
    const bool was_refused = platform::requests_until_refusal <= 0;
    ASSERT_EQ(collector == nullptr, was_refused) << refused;
    if (collector != nullptr) Collector::destroy(collector);
    ASSERT_TRUE(platform::held_blocks.empty()) << refused;
    if (was_refused) continue;
    EXPECT_GT(refused, 2) << "the start should make several allocations";
    return;
  }
}

TEST(CollectorLife, TheEndFreesTheRingsToo) {
  platform::requests_until_refusal = 0;
  Collector* const collector = Collector::create(kValid);
  const size_t count_without_ring = platform::held_blocks.size();
  ASSERT_NE(collector->slot(1).ring.attach(1, kValid), nullptr);
  EXPECT_GT(platform::held_blocks.size(), count_without_ring);
  Collector::destroy(collector);
  EXPECT_TRUE(platform::held_blocks.empty());
}

TEST(CollectorLife, AnInvalidConfigurationIsRefused) {
  platform::requests_until_refusal = 0;
  const auto expect_refused = [](uint32_t waitlab_config::*field, uint32_t value) {
    waitlab_config config = kValid;
    config.*field = value;
    EXPECT_EQ(Collector::create(config), nullptr) << value;
  };
  expect_refused(&waitlab_config::slot_count, 0);
  expect_refused(&waitlab_config::ring_capacity, 0);
  expect_refused(&waitlab_config::ring_capacity, 3);
  expect_refused(&waitlab_config::max_tranches, Collector::kTranchesMax + 1);
  expect_refused(&waitlab_config::io_bucket_count, 1);
  expect_refused(&waitlab_config::io_bucket_count, WAITLAB_BUCKET_COUNT + 1);
  EXPECT_TRUE(platform::held_blocks.empty());
}

}  // namespace
}  // namespace waitlab::record
