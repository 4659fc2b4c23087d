// Totals, ambiguous patterns, and what holds for any order of markers. The reference rule's answers
// are checked against the patch's own in properties/report.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "hooks/attribute/explanation.h"
#include "hooks/attribute/reference_rule.h"
#include "hooks/attribute/spooled_attribution.h"
#include "properties/attribute/sketch.h"

namespace waitlab {
namespace {

// Such as "A1=5 A7=2", in nanoseconds.
std::string patterns_in(const std::string& rows) {
  const Trace trace = sketch(rows);
  TraceInMemory source(trace);
  const SpooledAttribution attribution(source, {.rule = AttributionRule::kReference});
  std::string found;
  for (const auto& [ambiguity, sum] : attribution.patterns()) {
    found.append(found.empty() ? "" : " ").append(ambiguity_name(ambiguity));
    found += "=" + std::to_string(sum.total_ns);
  }
  return found;
}

// In each, only the wait of 5 ns lies in the pattern.
TEST(AmbiguousPatterns, FindsEachPattern) {
  EXPECT_EQ(patterns_in("I ES/1 w EE/1 w5 ES/2 EE/2 TC"), "A1=5");
  EXPECT_EQ(patterns_in("I ES/1 EE/1 w TC w5 ES/2 w EE/2 TC"), "A2=5");
  EXPECT_EQ(patterns_in("I ES/1 EE/1 w TC w5 TA I"), "A3=5");
  EXPECT_EQ(patterns_in("I QS/1 QS/2 ES/1 w5 EE/1 ES/2 EE/2 TC"), "A4=5");
  EXPECT_EQ(patterns_in("I QS/0 QS/0 ES/0 w5 EE/0 IT"), "A4=5");
  EXPECT_EQ(patterns_in("I QS/2 ES/1 w5 EE/1 IT"), "A4=5");
  EXPECT_EQ(patterns_in("I ES/1 w EE/1 IT c w5 TA I"), "A5=5");
  EXPECT_EQ(patterns_in("I ES/1 w EE/1 IT c w5 TC w I"), "A6=5");
  EXPECT_EQ(patterns_in("I c ES/1 w c5 EE/1 TC I c"), "A7=5");
  EXPECT_EQ(patterns_in("I ES/1 w EE/1 ES/9 EE/9 w5 TC I"), "A8=5");
  EXPECT_EQ(patterns_in("ES/9 w5 EE/9 UE/1 TC I ES/2 w EE/2 TC"), "A9=5");
  EXPECT_EQ(patterns_in("I ES/1 w EE/1 .. ES/9 w5 EE/9 TC@1 I"), "A9=5");
  EXPECT_EQ(patterns_in("w5 EE/1 TC I c"), "A11=5");
}

TEST(AmbiguousPatterns, LeavesPlainTrafficAlone) {
  for (const char* rows : {
           "I c w QS/1 w ES/1 w EE/1 w TC w I c",               // Autocommit.
           "I c ES/1 w EE/1 IT c w QS/2 US/2 UE/2 w TC I",      // A block with pauses.
           "I c QS/1 US/1 c w UE/1 TC I",                       // COPY reads from the client.
           "I c ES/1 ES/2@1 EE/2@1 w ES/3@1 EE/3@1 w EE/1 TC",  // Nested statements.
           "I c US/1 ES/2 EE/2 w ES/3 EE/3 TC@1 w UE/1 w TC",   // A procedure.
           "I c ES/1 EE/1 QS/2 US/2 UE/2 w TC",                 // COMMIT is no trigger.
           "I c w TA I",                                        // Fails before any marker.
           "w w",                                               // Runs no statements.
       }) {
    EXPECT_EQ(patterns_in(rows), "") << rows;
  }
}

TEST(Totals, ListsWorkersUnderTheirLeaderAfterItsOwnWaits) {
  const BackendTrace worker{.pid = 1};
  const BackendTrace leader{.pid = 2};
  const Account account{.bucket = Bucket::kStatement, .phase = Phase::kExecute, .pid = 2, .seq = 9};
  Totals totals;
  totals.charge(worker, {.seq = 0, .value = 10, .name = 0}, account);
  totals.charge(worker, {.seq = 1, .value = 20, .name = 1}, account);
  totals.charge(leader, {.seq = 50, .value = 3, .name = 1}, account);
  const TotalRows rows = std::move(totals).finish();
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].total_ns, 23);
  EXPECT_EQ(rows[1].total_ns, 10);
}

RC_GTEST_PROP(Totals, MatchAMapInAnyOrderOfCharges, ()) {
  struct Expected {
    int64_t first_seq = INT64_MAX;
    int64_t total_ns = 0;
  };
  std::map<std::tuple<int32_t, int64_t, NameId>, Expected> expected;
  Totals totals;
  for (int64_t seq = *rc::gen::inRange(0, 200); seq > 0; --seq) {
    const Account account{.pid = *rc::gen::inRange(1, 3), .seq = *rc::gen::inRange(0, 8)};
    const Row wait{.seq = seq, .value = seq * seq, .name = *rc::gen::inRange<NameId>(0, 3)};
    totals.charge({.pid = account.pid}, wait, account);
    Expected& sum = expected[{account.pid, account.seq, wait.name}];
    sum = {seq, sum.total_ns + wait.value};
  }

  const TotalRows rows = std::move(totals).finish();
  RC_ASSERT(rows.size() == expected.size());
  std::pair<int32_t, int64_t> previous;
  for (const Total& total : rows) {
    const Expected& sum = expected.at({total.account.pid, total.account.seq, total.name});
    RC_ASSERT(total.total_ns == sum.total_ns);
    const std::pair place(total.account.pid, sum.first_seq);
    RC_ASSERT(std::exchange(previous, place) < place);
  }
}

Trace arbitrary_trace() {
  const std::vector<std::string> words = {"QS/1", "ES/1", "ES/2", "ES/3@1", "EE/1", "US/4",
                                          "UE/4", "TC",   "TC@1", "TA",     "I",    "IT",
                                          "w3",   "l50",  "c700", "c0",     "+9",   ".."};
  std::string text;
  for (const auto& word :
       *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(words))) {
    text.append(word).append(" ");
  }
  RC_LOG() << text;
  return sketch(text);
}

RC_GTEST_PROP(ReferenceRule, ChargesEveryWaitOnce, ()) {
  struct Counter final : ChargeSink {
    void charge(const BackendTrace&, const Row& wait, const Account&) override {
      ++counts[wait.seq];
    }
    std::map<int64_t, int> counts;
  } counter;
  const Trace trace = arbitrary_trace();
  attribute_by_reference_rule(trace, counter);
  for (const Row& row : trace.backends[0].rows)
    RC_ASSERT(counter.counts[row.seq] == (row.is_wait() ? 1 : 0));
}

RC_GTEST_PROP(Explanation, ConservesTime, ()) {
  const Trace trace = arbitrary_trace();
  int64_t wait_ns = 0;
  for (const Row& row : trace.backends[0].rows) wait_ns += row.duration_ns();

  const Explanation explanation = explain_trace(trace, 20);
  const RequestTime& all = explanation.all;
  const TimeOutsideRequests& outside = explanation.log.outside;
  RC_ASSERT(all.server_ns + all.client_ns + all.uncovered_ns == all.latency_ns);
  RC_ASSERT(all.server_ns + all.client_ns + outside.idle_ns + outside.between_ns +
                outside.unplaced_ns ==
            wait_ns);

  int64_t charged_ns = 0;
  for (const StatementProfile& profile : explanation.statements) charged_ns += profile.wait_ns;
  RC_ASSERT(charged_ns == wait_ns);

  uint64_t classified = explanation.mixed_count + explanation.mostly_uncovered_count;
  for (const WaitProfile& wait : explanation.waits) classified += wait.dominant_count;
  RC_ASSERT(classified == explanation.slow.request_count);
}

}  // namespace
}  // namespace waitlab
