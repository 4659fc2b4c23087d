// explore does not take workloads, so their lines and settings are searched here.
#include <gtest/gtest.h>

#include "properties/sim/simulated.h"
#include "sim/scenario/generate.h"
#include "sim/scenario/print.h"
#include "sim/search/workload_run.h"

namespace waitlab::sim {
namespace {

auto figures_of(const Explanation& it) {
  std::vector<int64_t> figures = {it.all.latency_ns,      it.all.uncovered_ns,
                                  it.slow.latency_ns,     it.latency.p99_ns,
                                  it.log.outside.idle_ns, int64_t(it.aborted_count)};
  for (const StatementProfile& profile : it.statements) {
    if (profile.failed)
      figures.insert(figures.end(), {int64_t(profile.execution_count), profile.wait_ns});
  }
  return figures;
}

// A kept trace has only the last ring of a process that turned tracing off and on.
void expect_same_explanation(const WorkloadRun& run, const std::string& text) {
  if (size_of(run.trace).record_count != run.explanation.size.record_count) {
    EXPECT_NE(text.find("capture"), std::string::npos) << text;
    return;
  }
  const Explanation whole = explain_trace(run.trace, run.explanation.over_ns,
                                          [&](int32_t pid) { return run.is_measured(pid); });
  EXPECT_EQ(figures_of(run.explanation), figures_of(whole)) << text;
}

TEST(GeneratedWorkloads, ParseBackAndKeepEveryProperty) {
  size_t lap_count = 0;
  for (uint64_t seed = 1; seed <= 1000; ++seed) {
    Choices choices(seed);
    const Scenario workload = generate_workload(choices);
    const std::string text = print_scenario(workload);
    ASSERT_TRUE(parse_scenario(text, "printed") == workload) << text;
    const WorkloadRun run(workload, model_host(), {});
    const std::optional<Violation> failure = run.findings.failure();
    EXPECT_FALSE(failure) << failure->property << ": " << failure->detail << '\n' << text;
    expect_same_explanation(run, text);
    lap_count += run.latencies_ns.size();
  }
  EXPECT_GT(lap_count, 10'000U);
}

}  // namespace
}  // namespace waitlab::sim
