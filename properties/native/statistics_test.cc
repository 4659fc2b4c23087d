// Edges and sizes that are fixed by the design.
#include <gtest/gtest.h>

#include "properties/native/native_process.h"

namespace waitlab::record {
namespace {

TEST(Buckets, WaitEdgesArePowersOfTwo) {
  EXPECT_EQ(wait_bucket(0), 0U);
  for (uint32_t bucket = 1; bucket <= 31; ++bucket) {
    EXPECT_EQ(wait_bucket((uint64_t{1} << (bucket + 9)) - 1), bucket - 1);
    EXPECT_EQ(wait_bucket(uint64_t{1} << (bucket + 9)), bucket);
  }
  EXPECT_EQ(wait_bucket(UINT64_MAX), 31U);
}

TEST(Buckets, IoEdgesStartAt8192AndEndWhereConfigured) {
  EXPECT_EQ(io_bucket(8191, 16), 0U);
  EXPECT_EQ(io_bucket(8192, 16), 1U);
  EXPECT_EQ(io_bucket((8192 << 14) - 1, 16), 14U);
  EXPECT_EQ(io_bucket(UINT64_MAX, 16), 15U);
}

TEST(Tranches, OneThatWasAdmittedIsStillFoundInAFullTable) {
  Statistics statistics(16);
  statistics.claim({1, 1});
  for (uint32_t k = 0; k <= 16; ++k) statistics.add(kLwLockClass << 24 | (1 + 32 * k), 10);
  statistics.add(kLwLockClass << 24 | (1 + 32 * 15), 10);
  const StatisticsCopy copy(statistics, {1, 1});
  EXPECT_EQ(copy.read.lwlock_overflow_count, 1U);
  EXPECT_EQ(copy.rows.at(15).calls, 2U);
}

TEST(Totals, BecomeInvalidForGoodPastTheSignedLimit) {
  Ledger ledger(16);
  std::vector<waitlab_event_total> rows(kFlatEventCount + 16);
  waitlab_totals_read read = {.rows = rows.data()};
  ledger.add(kReadEvent, INT64_MAX);
  EXPECT_EQ(ledger.read(read), WAITLAB_OK);
  ledger.add(kReadEvent, 1);
  EXPECT_EQ(ledger.reset(read), WAITLAB_INVALID);
  EXPECT_EQ(ledger.read(read), WAITLAB_INVALID);
}

TEST(IoHistogramSize, ASnapshotOfEveryCellIsUnder100kB) {
  const IoHistograms histograms(WAITLAB_BUCKET_COUNT);
  std::array<waitlab_io_cell, WAITLAB_IO_CELLS_MAX> cells{};
  size_t cell_count = 0;
  for (uint32_t type = 0; type < kBackendTypeCount; ++type)
    cell_count += histograms.snapshot(type, cells.data());
  EXPECT_EQ(cell_count, 267U);
  EXPECT_LT(cell_count * sizeof(waitlab_io_cell), 100'000U);
  EXPECT_LT(sizeof(PendingIo), 8192U);
}

TEST(Links, ThatReachTooFarBackBecomeUnknown) {
  constexpr int64_t kPosition = int64_t{1} << 33;
  for (const int64_t distance : {UINT32_MAX - int64_t{1}, int64_t{UINT32_MAX}, kPosition - 5}) {
    Ring* ring = Ring::create(2, kPosition);
    ring->append({.scope = Scope::kExecute, .link = kPosition - distance});
    waitlab_record record{};
    waitlab_trace_read read = {.records = &record, .record_capacity = 1};
    ring->read(0, read);
    Ring::destroy(ring);
    const bool fits = distance < UINT32_MAX;
    EXPECT_EQ(Scope{record.scope}, fits ? Scope::kExecute : Scope::kUnknown) << distance;
    EXPECT_EQ(record.link, fits ? kPosition - distance : kNoLink) << distance;
  }
}

}  // namespace
}  // namespace waitlab::record
