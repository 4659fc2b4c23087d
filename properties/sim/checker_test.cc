// The checkers can fail: each case forges one thing in the log of a good run, and names the
// invariant that must object. Mutants do the same from the other side.
#include <gtest/gtest.h>

#include "sim/check/check.h"
#include "sim/check/check_attribution.h"
#include "sim/scenario/parse.h"
#include "sim/subject/loader.h"

namespace waitlab::sim {
namespace {

constexpr const char* kGoodScenario = R"(
ring 64
statement s select
  parse Lock:relation 1ms
  execute IO:DataFileRead 2ms
client app
  query s s
process p
  wait IO:DataFileRead 1ms times 70
  io relation/normal/read 1ms operations 0
  flush-io
)";

// The client's trace is read first, as it exits, or last.
TraceVisit& trace_of(History& history, uint32_t slot) {
  return history.trace_reads[history.trace_reads[0].slot == slot ? 0 : 1];
}

waitlab_record& executing_wait(History& history) {
  for (waitlab_record& record : trace_of(history, 0).records) {
    if (record.value == 2'000'000) return record;
  }
  throw std::logic_error("the wait is not in the trace");
}

struct Forgery {
  const char* invariant;
  void (*forge)(History&);
};

constexpr Forgery kForgeries[] = {
    {"errno-preserved", [](History& it) { it.calls[1][2].changed_errno = true; }},
    {"record-intact", [](History& it) { ++trace_of(it, 1).records[3].value; }},
    {"records-in-order",
     [](History& it) {
       trace_of(it, 1).records[3].timestamp_ns = trace_of(it, 1).records[4].timestamp_ns;
     }},
    {"records-conserved", [](History& it) { --trace_of(it, 1).read.lost_count; }},
    {"records-conserved",
     [](History& it) {
       trace_of(it, 1).records.pop_back();
       --trace_of(it, 1).read.next.position;
     }},
    {"ring-identity", [](History& it) { ++trace_of(it, 1).read.owner_pid; }},
    {"ring-identity", [](History& it) { trace_of(it, 0).read.orphaned = false; }},
    {"statistics-true", [](History& it) { --it.statistics_reads[0].rows[0].total_ns; }},
    {"row-ownership", [](History& it) { ++it.statistics_reads[0].rows[0].event; }},
    {"reset-on-target", [](History& it) { ++it.statistics_reads[0].read.reset_count; }},
    {"totals-true", [](History& it) { ++it.totals_reads[0].read.commit_count; }},
    {"totals-true", [](History& it) { --it.totals_reads[1].rows[0].total.calls; }},
    {"samples-conserved", [](History& it) { it.io_reads[0].cells.clear(); }},
    {"exact-never-wrong",
     [](History& it) { executing_wait(it).scope = static_cast<uint8_t>(Scope::kCommit); }},
    {"exact-never-abstains",
     [](History& it) { executing_wait(it).scope = static_cast<uint8_t>(Scope::kUnknown); }},
    {"executions-timed", [](History& it) { it.requests.back().failed = true; }},
};

TEST(Checkers, EachObjectsToItsForgery) {
  const Scenario scenario = parse_scenario(kGoodScenario, "good");
  const sim::Run good = simulate(scenario, {.subject = &load_subject("")});
  ASSERT_FALSE(check_run(scenario, good).violation);
  for (const Forgery& forgery : kForgeries) {
    sim::Run forged = good;
    forgery.forge(forged.history);
    const std::optional<Violation> violation = check_run(scenario, forged).violation;
    EXPECT_EQ(violation ? violation->name() : "nothing", forgery.invariant);
  }
}

}  // namespace
}  // namespace waitlab::sim
