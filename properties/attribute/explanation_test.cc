#include "hooks/attribute/explanation.h"

#include <gtest/gtest.h>

#include "properties/attribute/sketch.h"

namespace waitlab {
namespace {

using Latencies = std::vector<int64_t>;

Latencies latencies_of(const Trace& trace) {
  Latencies latencies;
  for (const Request& request : rebuild_requests(trace).requests) {
    latencies.push_back(request.latency_ns());
  }
  return latencies;
}

TEST(Requests, RunFromTheFirstReadToTheEndOfTheTransaction) {
  EXPECT_EQ(latencies_of(sketch("TC I c100 +1 ES w2 EE IT c4 US UE w8 TC w16 I c100")),
            Latencies{15});
  EXPECT_EQ(latencies_of(sketch("TC I c100 l7 TA I c100")), Latencies{7});
}

TEST(Requests, StartAtTheNextMarkerIfAlreadyBuffered) {
  EXPECT_EQ(latencies_of(sketch("I c ES w3 EE TC w100 +100 ES w5 EE TC")), (Latencies{3, 5}));
}

TEST(Requests, StartWithAWaitThatPrecedesTheirFirstMarker) {
  Trace trace = sketch("I c ES w3 EE TC +9 l300 QS ES w5 EE TC");
  trace.backends[0].rows[6].scope = Scope::kParse;
  EXPECT_EQ(latencies_of(trace), (Latencies{3, 305}));
}

TEST(Requests, AreAbortedByTheEndOfTheirSession) {
  const Trace trace = sketch("I c ES l300 ER SE");
  EXPECT_EQ(latencies_of(trace), Latencies{300});
  EXPECT_TRUE(rebuild_requests(trace).requests.at(0).aborted);
  EXPECT_EQ(latencies_of(sketch("I c300 ER SE")), Latencies{});
}

TEST(Statements, IncludeOneWhoseBindFailed) {
  Trace trace = sketch("l300 ER/7");
  trace.backends[0].rows[0].scope = Scope::kParse;
  trace.backends[0].rows[1].scope = Scope::kMessage;
  trace.backends[0].rows[1].link = 1;
  const StatementProfile profile = explain_trace(trace, 0).statements.at(0);
  EXPECT_EQ(profile.query_id, 7);
  EXPECT_TRUE(profile.failed);
  EXPECT_EQ(profile.wait_ns, 300);
}

TEST(Requests, ContinueAcrossAProceduresCommits) {
  EXPECT_EQ(latencies_of(sketch("I c US w1 TC@1 w2 TA@1 w4 UE TC")), Latencies{7});
}

TEST(Requests, LeaveOutTheIdleTimeAfterAFailedBlock) {
  EXPECT_EQ(latencies_of(sketch("I c ES w3 TA I c50 QS US UE I c900 ES w5 EE TC")),
            (Latencies{3, 5}));
}

TEST(Requests, UseScopesToSeeIdlenessThatMarkersMiss) {
  Trace trace = sketch("TC I c10 c900 ES w5 EE TC");
  EXPECT_EQ(latencies_of(trace), Latencies{905});
  trace.backends[0].rows[3].scope = Scope::kIdle;
  EXPECT_EQ(latencies_of(trace), Latencies{5});
  trace.backends[0].rows.back().scope = Scope::kWorker;
  EXPECT_EQ(latencies_of(trace), Latencies{});
}

TEST(Requests, AreLeftOutWhereRecordsAreMissing) {
  const Trace trace = sketch(".. w1 EE TC I c ES w2 .. w4 EE TC I c ES w8 EE TC I c ES w16");
  EXPECT_EQ(latencies_of(trace), Latencies{8});
  const RequestLog log = rebuild_requests(trace);
  EXPECT_EQ(log.incomplete_count, 3U);
  EXPECT_EQ(log.outside.unplaced_ns, 1 + 2 + 4 + 16);
  const RingLoss loss = measure_ring_loss(trace);
  EXPECT_EQ(loss.overwritten_count, 2U);
  EXPECT_EQ(loss.gap_count, 1U);
  EXPECT_EQ(loss.missing_count, 2U);
}

TEST(Explanation, SeparatesClientTimeFromIdleAndUncoveredTime) {
  const Trace trace = sketch("I c100 +1 ES w2 EE IT c4 US UE w8 TC w16 I c200");
  const Explanation explanation = explain_trace(trace, 0);
  EXPECT_EQ(explanation.all.server_ns, 10);
  EXPECT_EQ(explanation.all.client_ns, 4);
  EXPECT_EQ(explanation.all.uncovered_ns, 1);
  EXPECT_EQ(explanation.log.outside.idle_ns, 300);
  EXPECT_EQ(explanation.log.outside.between_ns, 16);
}

TEST(Explanation, ADominantWaitTakesAtLeastHalfOfASlowRequest) {
  const Trace trace = sketch(
      "I c ES l25 w49 l25 +1 TC "  // Exactly half, in two parts.
      "I c ES l49 w49 +1 TC "
      "I c ES l40 +60 TC "
      "I c ES w90 TC");  // At the threshold, not over it.
  const Explanation explanation = explain_trace(trace, 90);
  EXPECT_EQ(explanation.slow.request_count, 3U);
  EXPECT_EQ(explanation.mixed_count, 1U);
  EXPECT_EQ(explanation.mostly_uncovered_count, 1U);
  ASSERT_EQ(explanation.waits.size(), 2U);
  EXPECT_EQ(trace.names[explanation.waits[0].name].label(), "Lock:tuple");
  EXPECT_EQ(explanation.waits[0].dominant_count, 1U);
  EXPECT_EQ(explanation.waits[1].dominant_count, 0U);
}

TEST(Explanation, PercentilesAreNearestRank) {
  std::string rows;
  for (int latency_ns = 1; latency_ns <= 200; ++latency_ns) {
    rows += "I c w" + std::to_string(latency_ns) + " TC ";
  }
  const Trace trace = sketch(rows);
  const LatencySummary latency = explain_trace(trace, 0).latency;
  EXPECT_EQ(
      (Latencies{latency.p50_ns, latency.p90_ns, latency.p99_ns, latency.p999_ns, latency.max_ns}),
      (Latencies{100, 180, 198, 200, 200}));
}

TEST(Explanation, KeepsCancelledExecutionsApart) {
  const Trace trace = sketch(
      "I c QS/1 TC "  // Only prepared.
      "I c ES/1 w1 EE/1 TC "
      "I c ES/1 w10 w20 TA "      // Cancelled.
      "I c ES/1 w40 I "           // Cancelled under a savepoint.
      "c QS/2 US/2 UE/2 w2 TA");  // ROLLBACK succeeds.
  std::map<std::pair<int64_t, bool>, std::pair<uint64_t, int64_t>> runs_and_time;
  for (const StatementProfile& profile : explain_trace(trace, 0).statements) {
    if (!profile.query_id) continue;
    runs_and_time[{*profile.query_id, profile.failed}] = {profile.execution_count, profile.wait_ns};
  }
  const decltype(runs_and_time) expected = {
      {{1, false}, {1, 1}}, {{1, true}, {2, 70}}, {{2, false}, {1, 2}}};
  EXPECT_EQ(runs_and_time, expected);
}

}  // namespace
}  // namespace waitlab
