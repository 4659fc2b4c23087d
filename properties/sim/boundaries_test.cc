// The lines that reach the edges of a recorder's fields, and the checks that only they can fail.
#include <gtest/gtest.h>

#include "hooks/trace/input_error.h"
#include "properties/sim/simulated.h"

namespace waitlab::sim {
namespace {

// The read at rest, which is the last.
template <typename What>
Visit& last_visit(History& history) {
  return std::get<Visit>(*std::find_if(
      history.events.rbegin(), history.events.rend(),
      [](const Event& it) { return is<Visit>(it) && is<What>(std::get<Visit>(it).what); }));
}

bool violates_totals(const Simulated& it) {
  Checker checker(it.scenario, model_host().features());
  return checker.finish(it.run.history).verdicts[index_of_property("totals-true")].is_violated();
}

TEST(Boundaries, ReachTheRecords) {
  Simulated it(
      "first-pid 4194303\nprocess p\n query-id 9223372036854775807\n mark query\n mark query\n"
      " wait IO:DataFileRead 1ns leap 4611686018427387904\n wait IO:DataFileRead 1ns leap -2\n");
  EXPECT_FALSE(it.findings.failure());
  const auto& trace = std::get<visit::Trace>(last_visit<visit::Trace>(it.run.history).what);
  std::vector<int64_t> values(trace.records.size());
  std::ranges::transform(trace.records, values.begin(), &waitlab_record::value);
  EXPECT_EQ(values, (std::vector<int64_t>{INT64_MAX, INT64_MIN, (int64_t{1} << 62) + 1, 0}));
  EXPECT_EQ(trace.read.owner_pid, 4194303);
  EXPECT_THROW(Simulated("process p\n wait IO:1 1ns leap 4611686018427387905\n"), InputError);
}

TEST(Boundaries, TotalsAreInvalidFromTheLimitOnAndNoSooner) {
  for (const bool is_over : {false, true}) {
    Simulated it(std::string("process p\n wait IO:1 0 leap 4611686018427387904\n wait IO:1 ") +
                 (is_over ? "1ns" : "0") + " leap 4611686018427387903\n");
    waitlab_result& result = last_visit<visit::Totals>(it.run.history).result;
    EXPECT_EQ(result, is_over ? WAITLAB_INVALID : WAITLAB_OK);
    EXPECT_FALSE(it.findings.failure());
    result = is_over ? WAITLAB_OK : WAITLAB_INVALID;
    EXPECT_TRUE(violates_totals(it));
  }
  EXPECT_FALSE(
      Simulated("process p\n wait IO:1 0 times 9 leap 4611686018427387904\n").findings.failure());
}

// A read that spans the whole run may be of any instant of it, but of only one.
TEST(Boundaries, WaitsAndTransactionsAreOfOneInstant) {
  Simulated it("process p\n wait IO:1 1ms\n mark commit\n mark abort\n");
  Visit& read = last_visit<visit::Totals>(it.run.history);
  read.when[0].began = 0;
  auto& got = std::get<visit::Totals>(read.what);
  got.read.abort_count = 0;
  EXPECT_FALSE(violates_totals(it));
  got.read.abort_count = 1;
  got.read.commit_count = 0;
  EXPECT_TRUE(violates_totals(it));
  got.read.commit_count = 1;
  got.rows.clear();
  EXPECT_TRUE(violates_totals(it));
}

}  // namespace
}  // namespace waitlab::sim
