// A run of two short statements in a real server, after a reset and after a restart.
#include <benchmark/benchmark.h>

#include "bench/benchmarks.h"
#include "sim/live/host.h"
#include "sim/scenario/parse.h"

namespace waitlab::bench {
namespace {

using namespace sim::live;

constexpr const char* kTwoStatements = "client a\n sql SELECT 1\nclient b\n sql SELECT 2\n";

const LiveOptions kExample = {.build = {.folder = WAITLAB_EXAMPLE_DIR}};

sim::Plan random_plan(uint64_t seed) {
  return {.strategy = sim::Plan::Strategy::kRandom, .choices = sim::Choices(seed)};
}

void play_after_reset(benchmark::State& state) {
  static LiveHost host(kExample);
  const sim::Scenario scenario = sim::parse_scenario(kTwoStatements, "bench");
  host.play(scenario, {});
  uint64_t seed = 0;
  for ([[maybe_unused]] auto iteration : state) {
    sim::Plan plan = random_plan(++seed);
    benchmark::DoNotOptimize(host.play(scenario, {.plan = &plan}));
  }
}

// Only the server is new each time. Its files stay as the last run left them, and it is not warmed
// up.
void play_after_restart(benchmark::State& state) {
  static const BuiltExtension extension = build_extension(kExample.build);
  static const Cluster cluster(extension);
  cluster.renew({{"shared_preload_libraries", extension.preloads.back()}});
  Script script = sql_script(sim::parse_scenario(kTwoStatements, "bench"), 0).script;
  for (const uint32_t client : {0, 1}) {
    script[client].insert(script[client].begin(), {{CueKind::kPause, "", 1'000'000'000},
                                                   {CueKind::kConnect, start_up_message("", "")}});
  }
  for ([[maybe_unused]] auto iteration : state) {
    sim::Plan plain;
    Server server(cluster, /*allows_debugger=*/false);
    const std::vector<WireReply> replies = replies_of(server.play(script, {}, plain), 1);
    if (std::ranges::count(replies, 'D', &WireReply::type) != 1)
      throw std::runtime_error("no answer");
  }
}

}  // namespace

void register_live_benchmarks() {
  benchmark::RegisterBenchmark("live_reset", play_after_reset)
      ->Iterations(2000)
      ->Repetitions(5)
      ->UseRealTime();
  benchmark::RegisterBenchmark("live_restart", play_after_restart)
      ->Iterations(10)
      ->Repetitions(5)
      ->UseRealTime();
}

}  // namespace waitlab::bench
