// explore does not take workloads, so their lines and settings are searched here.
#include <gtest/gtest.h>

#include "properties/sim/simulated.h"
#include "sim/scenario/generate.h"
#include "sim/scenario/print.h"
#include "sim/search/workload_run.h"

namespace waitlab::sim {
namespace {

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
    lap_count += run.latencies_ns.size();
  }
  EXPECT_GT(lap_count, 10'000U);
}

}  // namespace
}  // namespace waitlab::sim
