// The checkers can fail: each case forges one thing in the history of a good run, and names the
// property that must object. Mutants do the same from the other side.
#include <gtest/gtest.h>

#include "properties/sim/simulated.h"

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

template <typename What>
What& visit_to(History& history, uint32_t slot) {
  for (Event& event : history.events) {
    auto* made = std::get_if<Visit>(&event);
    if (made != nullptr && (made->slot == slot || slot == kNobody) && is<What>(made->what))
      return std::get<What>(made->what);
  }
  throw std::logic_error("there is no such visit");
}
visit::Trace& trace_of(History& history, uint32_t slot) {
  return visit_to<visit::Trace>(history, slot);
}
visit::Statistics& statistics(History& history) { return visit_to<visit::Statistics>(history, 1); }

Call& first_wait(History& history) {
  return std::get<Call>(*std::ranges::find_if(history.events, [](const Event& it) {
    return is<Call>(it) && is<call::StartWait>(std::get<Call>(it).what);
  }));
}

waitlab_record& executing_wait(History& history) {
  return *std::ranges::find(trace_of(history, 0).records, 2'000'000, &waitlab_record::value);
}

// The first execution's wait is given to the second, whose markers are every bit as real.
void link_to_the_other_execution(History& history) {
  waitlab_record& first = executing_wait(history);
  for (waitlab_record& record : trace_of(history, 0).records) {
    if (record.value == first.value) record.link = first.link;
  }
}

void fail_the_last_execution(History& history) {
  auto last = std::find_if(history.events.rbegin(), history.events.rend(),
                           [](auto& it) { return is<RequestExecuted>(it); });
  history.events.insert(last.base(), RequestFailed{std::get<RequestExecuted>(*last).request});
}

struct Forgery {
  const char* property;
  void (*forge)(History&);
};

constexpr Forgery kForgeries[] = {
    {"errno-preserved", [](History& it) { first_wait(it).changed_errno = true; }},
    {"wait-published", [](History& it) { first_wait(it).wrong_wait_word = true; }},
    {"no-reentry", [](History& it) { first_wait(it).reentered_hook = true; }},
    {"hooks-chained", [](History& it) { first_wait(it).broke_chain = true; }},
    {"no-race",
     [](History& it) {
       it.events.emplace_back(Misconduct{"no-race", 0, "races"});
     }},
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
    {"statistics-true", [](History& it) { --statistics(it).rows[0].total_ns; }},
    {"row-ownership", [](History& it) { ++statistics(it).rows[0].event; }},
    {"reset-on-target", [](History& it) { ++statistics(it).read.reset_count; }},
    {"totals-true", [](History& it) { ++visit_to<visit::Totals>(it, 0).read.commit_count; }},
    {"totals-true", [](History& it) { --visit_to<visit::Totals>(it, 1).rows[0].total.calls; }},
    {"samples-conserved", [](History& it) { visit_to<visit::Io>(it, kNobody).cells.clear(); }},
    {"exact-never-wrong",
     [](History& it) { executing_wait(it).scope = static_cast<uint8_t>(Scope::kCommit); }},
    {"exact-never-wrong", link_to_the_other_execution},
    {"exact-never-abstains",
     [](History& it) { executing_wait(it).scope = static_cast<uint8_t>(Scope::kUnknown); }},
    {"executions-timed", fail_the_last_execution},
};

TEST(Checkers, EachObjectsToItsForgery) {
  const Simulated good(kGoodScenario);
  ASSERT_FALSE(good.findings.failure());
  for (const Forgery& forgery : kForgeries) {
    sim::Run forged = good.run;
    forgery.forge(forged.history);
    const std::optional<Violation> violation =
        check_run(good.scenario, model_host(), forged).failure();
    EXPECT_EQ(violation ? violation->property : "nothing", forgery.property);
  }
}

TEST(Checkers, SayWhatTheyDidNotCheck) {
  const Findings findings = Simulated("process p\n  sleep 1ms\n").findings;
  for (const char* property : {"errno-preserved", "no-race", "exact-never-wrong"}) {
    const Verdict& verdict = findings.verdicts.at(index_of_property(property));
    EXPECT_FALSE(verdict.is_held() || verdict.is_violated() || verdict.detail.empty()) << property;
  }
}

}  // namespace
}  // namespace waitlab::sim
