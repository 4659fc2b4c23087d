// Rows come back in order, once each, from any order of arrival and through a temporary file.
#include "hooks/trace/spool.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "hooks/trace/trace_reader.h"

namespace waitlab {
namespace {

using SpooledItem = Spool<3>::Item;

std::vector<SpooledItem> contents_of(Spool<3>& spool) {
  std::vector<SpooledItem> items;
  spool.flush();
  spool.for_each([&](const SpooledItem& item) { items.push_back(item); });
  return items;
}

TEST(Spool, SortsAsStdSortDoesWhateverItsBuffers) {
  for (const SpoolOptions& options :
       {SpoolOptions{1, 0}, SpoolOptions{9000, 0}, SpoolOptions{100, 20'000}, kSpoolInMemory}) {
    std::mt19937_64 random(options.first_run_items);
    const auto any_size = [&] { return static_cast<int64_t>(random()) >> random() % 64; };
    std::vector<SpooledItem> items = {{0, INT64_MIN, INT64_MAX}, {0, INT64_MAX, INT64_MIN}};
    while (items.size() < 12'000) items.push_back({any_size() % 3, any_size(), any_size()});
    Spool<3> spool(options);
    for (const SpooledItem& item : items) spool.add(item);
    std::sort(items.begin(), items.end());
    EXPECT_TRUE(contents_of(spool) == items) << options.first_run_items;
    EXPECT_TRUE(contents_of(spool) == items) << "read again, " << options.first_run_items;
  }
}

TEST(SpoolDeathTest, NamesATemporaryFolderThatIsMissing) {
  const auto spill = []() noexcept {
    setenv("TMPDIR", "/no/such/folder", 1);
    Spool<3> spool({1, 0});
    for (int64_t seq = 0; seq < 2; ++seq) spool.add({1, seq, 0});
  };
  EXPECT_DEATH(spill(), "/no/such/folder: cannot create a temporary file.*set TMPDIR");
}

// The seqs of each recording in a file of "SEQ,TIMESTAMP" pairs, all of one pid.
std::vector<std::vector<int64_t>> recordings_of(const std::vector<std::string>& rows) {
  std::string text;
  for (const std::string& row : rows) text += "7," + row + ",IO,WalSync,0,0,0\n";
  std::vector<std::vector<int64_t>> recordings;
  for (const BackendTrace& backend : parse_trace(text, "a").backends) {
    recordings.emplace_back();
    for (const Row& row : backend.rows) recordings.back().push_back(row.seq);
  }
  return recordings;
}

TEST(Recordings, AreToldApartWhereTimeRunsBackwards) {
  using Seqs = std::vector<std::vector<int64_t>>;
  EXPECT_EQ(recordings_of({"300,5", "0,15", "1,16"}), (Seqs{{0, 1}, {300}}));
  EXPECT_EQ(recordings_of({"2,5", "0,3000000000", "1,3000000001"}), (Seqs{{0, 1}, {2}}));
  EXPECT_EQ(recordings_of({"10,5", "20,6", "0,15", "30,16"}), (Seqs{{0}, {10, 20}, {30}}));
}

TEST(Recordings, SurviveAGapAndASmallStepOfTheClock) {
  using Seqs = std::vector<std::vector<int64_t>>;
  EXPECT_EQ(recordings_of({"0,5", "10,5", "11,6000000", "12,1000000"}), (Seqs{{0, 10, 11, 12}}));
}

}  // namespace
}  // namespace waitlab
