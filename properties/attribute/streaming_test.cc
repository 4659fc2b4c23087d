// What a rule forgets as it goes must make no difference. Seeded traces, in which any row may
// follow any other and link anywhere, are analysed with the least memory and with all of it.
#include <gtest/gtest.h>

#include <random>
#include <sstream>

#include "hooks/attribute/exact_scan.h"
#include "hooks/attribute/explainer.h"
#include "hooks/attribute/spooled_attribution.h"
#include "hooks/attribute/wait_charger.h"
#include "hooks/trace/trace_reader.h"
#include "properties/attribute/sketch.h"

namespace waitlab {
namespace {

constexpr int32_t kRandomBackendCount = 3;

Row random_row(std::mt19937& random, NameTable& names, int64_t seq, int64_t timestamp_ns) {
  using enum RecordKind;
  constexpr std::array<std::pair<RecordKind, Scope>, 20> kUsual = {
      {{kWait, Scope::kIdle},
       {kWait, Scope::kParse},
       {kWait, Scope::kPlan},
       {kWait, Scope::kExecute},
       {kWait, Scope::kCommit},
       {kWait, Scope::kWorker},
       {kWait, Scope::kMessage},
       {kQueryStart, Scope::kParse},
       {kParseComplete, Scope::kParse},
       {kBindComplete, Scope::kPlan},
       {kExecStart, Scope::kExecute},
       {kExecEnd, Scope::kExecute},
       {kCommandComplete, Scope::kExecute},
       {kErrorResponse, Scope::kExecute},
       {kMessageEnd, Scope::kMessage},
       {kTxnCommit, Scope::kCommit},
       {kTxnAbort, Scope::kCommit},
       {kIdle, Scope::kIdle},
       {kSessionEnd, Scope::kMessage},
       {kWorkerStart, Scope::kWorker}}};
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  auto [kind, scope] = kUsual[below(kUsual.size())];
  if (below(10) == 0) kind = static_cast<RecordKind>(below(static_cast<int>(kOtherMarker)));
  if (below(20) == 0) scope = static_cast<Scope>(below(static_cast<int>(Scope::kWorker) + 1));
  const NameId name = kind != kWait   ? names.intern(kMarkerType, marker_name(kind))
                      : below(3) == 0 ? names.intern("Client", "ClientRead")
                                      : names.intern("IO", std::to_string(below(3)));
  const bool starts_worker = kind == kWorkerStart;
  return {.seq = seq,
          .timestamp_ns = timestamp_ns,
          .value = below(starts_worker ? seq + 1 : 5),
          .link = below(3) == 0 ? seq : std::max(kNoLink, seq - below(below(5) == 0 ? 300 : 6)),
          .name = name,
          .depth = static_cast<int32_t>(starts_worker ? below(kRandomBackendCount) : below(8) / 7),
          .kind = kind,
          .scope = scope};
}

Trace random_trace(uint32_t seed) {
  std::mt19937 random(seed);
  Trace trace;
  for (int32_t pid = 0; pid < kRandomBackendCount; ++pid) {
    std::vector<Row>& rows = trace.backends.emplace_back(BackendTrace{.pid = pid}).rows;
    for (int64_t seq = seed % 3; seq < 600; seq += random() % 90 == 0 ? 4 : 1) {
      rows.push_back(random_row(random, trace.names, seq, 7 * seq));
    }
  }
  return trace;
}

std::string describe(const Execution& it) {
  std::ostringstream out;
  out << it.pid << '/' << it.seq << ' ' << it.query_id.value_or(-1) << ' ' << it.elapsed_ns << ' '
      << it.uncovered_ns << ' ' << it.failed << it.whole << '\n';
  return out.str();
}

std::string describe(const NameTable& names, const Attribution& attribution) {
  std::ostringstream out;
  write_totals_csv(attribution.totals, names, out);
  if (attribution.rule == AttributionRule::kExact) {
    for (const Execution& execution : attribution.executions) out << describe(execution);
  }
  return out.str();
}

std::string describe(const Explanation& it, size_t slowest_count) {
  std::ostringstream out;
  out << it.size.record_count << ' ' << it.all.request_count << ' ' << it.all.uncovered_ns << ' '
      << it.slow.server_ns << ' ' << it.latency.p90_ns << ' ' << it.loss.missing_count << ' '
      << it.log.incomplete_count << ' ' << it.log.outside.unplaced_ns << '\n';
  for (const WaitProfile& wait : it.waits) out << wait.calls << ' ' << wait.dominant_count << '\n';
  for (const Request& request : std::span(it.log.requests).first(slowest_count)) {
    out << request.pid << '/' << request.rows.front().seq << ' ' << request.rows.size() << '\n';
  }
  for (const StatementProfile& profile : it.statements) {
    out << profile.execution_count << ' ' << profile.elapsed_ns << ' ' << profile.wait_ns << '\n';
  }
  return out.str();
}

std::string by_exact_rule_with_reach(const Trace& trace, uint64_t reach) {
  Forecast forecast(reach);
  TraceInMemory(trace).scan(forecast);
  Totals totals;
  WaitCharger charger(trace, totals);
  ExactScan rule(forecast, charger);
  const std::vector<Execution> executions = charger.run(rule);
  return describe(trace.names, {AttributionRule::kExact, std::move(totals).finish(), executions});
}

TEST(Streaming, TheExactRuleNeedsOnlyTheMarkersThatItsForecastNames) {
  for (uint32_t seed = 1; seed <= 60; ++seed) {
    const Trace trace = random_trace(seed);
    ASSERT_EQ(by_exact_rule_with_reach(trace, seed % 4),
              by_exact_rule_with_reach(trace, UINT64_MAX))
        << "seed " << seed;
  }
}

TEST(Streaming, SummedAndSpooledChargesAreThoseOfSingleWaits) {
  for (uint32_t seed = 1; seed <= 40; ++seed) {
    const Trace trace = random_trace(seed);
    TraceInMemory source(trace);
    for (const AttributionRule rule : {AttributionRule::kReference, AttributionRule::kExact}) {
      const SpooledAttribution spooled(source, {.rule = rule, .spool = {seed, 0}});
      Attribution listed = {.rule = rule};
      spooled.for_each_charge([&](const Charge& it) { listed.totals.push_back(it.total); });
      spooled.for_each_execution([&](const Execution& it) { listed.executions.push_back(it); });
      ASSERT_EQ(describe(trace.names, listed), describe(trace.names, attribute_trace(trace, rule)))
          << "seed " << seed;
    }
  }
}

TEST(Streaming, InterleavedBackendsAreExplainedAsAWholeTraceIs) {
  for (uint32_t seed = 1; seed <= 40; ++seed) {
    const Trace trace = random_trace(seed);
    Explainer explainer(trace.names,
                        {.over_ns = 30, .rule = AttributionRule::kExact, .slowest_count = 5});
    for (size_t index = 0; index < 600; ++index) {
      for (const auto& [pid, rows] : trace.backends) {
        if (index < rows.size()) explainer.take(pid, rows[index]);
      }
    }
    const Explanation found = std::move(explainer).finish();
    ASSERT_EQ(found.log.requests.size(), 5U) << "seed " << seed;
    ASSERT_EQ(describe(found, 5), describe(explain_trace(trace, 30), 5)) << "seed " << seed;
  }
}

// The first poll saw a statement whose start, seq 2, was lost. The second recording has a seq 2
// too.
TEST(Recordings, OfOnePidShareNoStatement) {
  const Trace trace = parse_trace(
      "7,300,500000000,Timeout,PgSleep,200000,0,0,execute,2\n"
      "7,2,1500002000,Query,ExecStart,0,22,0,execute,2\n"
      "7,3,1500004000,IO,WalSync,1,0,0,execute,2\n"
      "7,4,1500005000,Query,CommandComplete,0,22,0,execute,2\n",
      "polls.csv");
  const TotalRows totals = attribute_trace(trace, AttributionRule::kExact).totals;
  ASSERT_EQ(totals.size(), 2U);
  EXPECT_EQ(totals[0].total_ns, 1000);
  EXPECT_EQ(totals[0].account.query_id, 22);
  EXPECT_EQ(totals[1].total_ns, 200'000'000);
  EXPECT_EQ(totals[1].account.query_id, std::nullopt);
}

TEST(Streaming, TheExactRuleClosesAccountsAsItGoes) {
  struct Counter final : RuleSink {
    void close(const Account&, bool, std::span<const Tally>) override {}
    void add_execution(const Execution&) override { ++count; }
    int count = 0;
  } counter;
  const Forecast forecast;
  ExactScan rule(forecast, counter);
  for (int64_t seq = 0; seq < 30'000; seq += 3) {
    rule.take(1, {seq, seq, 0, seq, 0, 0, RecordKind::kExecStart, Scope::kExecute});
    rule.take(1, {seq + 1, seq, 0, seq, 0, 0, RecordKind::kTxnCommit, Scope::kCommit});
    rule.take(1, {seq + 2, seq, 0, seq, 0, 0, RecordKind::kCommandComplete, Scope::kExecute});
  }
  EXPECT_GT(counter.count, 9'000);
  rule.finish();
  EXPECT_EQ(counter.count, 10'000);
}

TEST(Streaming, ALongRequestKeepsItsLongestWaitsAndTheirMarkers) {
  std::string rows = "I c ES/1";
  for (int i = 0; i < 3000; ++i) rows += i == 700 ? " ES/7@1 w l900 EE/7@1" : " w2 ES/2@1 EE/2@1";
  const Trace trace = sketch(rows + " EE/1 TC");
  TraceInMemory source(trace);
  const Explanation found = explain_source(source, {.slowest_count = 1, .steps_max = 1});
  const Request& request = found.log.requests.at(0);
  EXPECT_LT(request.rows.size(), 1100U);
  EXPECT_EQ(request.rows.front().seq, 2);
  EXPECT_EQ(request.rows.back().kind, RecordKind::kTxnCommit);
  EXPECT_EQ(request.rows[1].query_id(), 7);
  EXPECT_EQ(request.rows[2].duration_ns(), 900);
  const WaitSum reads = break_down(request).waits.at(0);
  EXPECT_EQ(reads.calls, 3000U);
  EXPECT_EQ(reads.total_ns, 2 * 2999 + 1);
}

}  // namespace
}  // namespace waitlab
