// Measures each thing beside its baseline, in random order, and writes the ratios of the medians to
// the file that it is given. Google Benchmark's own flags work too.
#include <benchmark/benchmark.h>

#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "bench/benchmarks.h"

namespace {

struct Ratio {
  const char* name;
  const char* numerator;
  const char* denominator;
  double target;
  bool more_is_better;
};

constexpr Ratio kRatios[] = {
    {"hook_pair_vs_clock", "pair_trace", "two_clock_reads", 1.25, false},
    {"hook_pair_vs_gettime", "pair_trace", "two_gettime_calls", 0.6, false},
    {"schedules_vs_relacy", "relacy_schedules", "ring_coin_tosses", 2, true},
    {"samplers_vs_relacy", "relacy_schedules", "ring_schedules", 2, true},
    {"simulated_vs_real_time", "checkout_simulated", "checkout", 100, true},
    {"explore_scaling", "explore_1_job", "explore_2_jobs", 1.8, true},
    {"attribute_vs_awk", "attribute", "mawk", 1, false},
    {"live_reset_vs_restart", "live_restart", "live_reset", 200, true},
    {"sparse_flush_speedup", "dense_flush", "sparse_flush", 20, true},
};

class MedianReporter final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.aggregate_name == "median")
        median_ns[run.run_name.function_name] = run.GetAdjustedRealTime();
    }
  }

  std::map<std::string, double> median_ns = {{"checkout_simulated", 120e9}};
};

nlohmann::ordered_json summarise(const std::map<std::string, double>& median_ns) {
  nlohmann::ordered_json results;
  for (const Ratio& ratio : kRatios) {
    if (!median_ns.contains(ratio.numerator) || !median_ns.contains(ratio.denominator)) continue;
    const double value = median_ns.at(ratio.numerator) / median_ns.at(ratio.denominator);
    const bool met = ratio.more_is_better ? value >= ratio.target : value <= ratio.target;
    std::printf("%-24s %8.2f  target: at %s %g%s\n", ratio.name, value,
                ratio.more_is_better ? "least" : "most", ratio.target, met ? "" : "  MISSED");
    results[ratio.name] = value;
  }
  for (const auto& [name, time_ns] : median_ns)
    std::printf("  %-26s %16.1f ns\n", name.c_str(), time_ns);
  std::printf("  %-26s %16zu bytes\n", "wait_site", waitlab::bench::wait_site_bytes());
  results["median_ns"] = median_ns;
  results["wait_site_bytes"] = waitlab::bench::wait_site_bytes();
  return results;
}

}  // namespace

int main(int argc, char** argv) try {
  std::string interleave = "--benchmark_enable_random_interleaving=true";
  std::vector<char*> arguments(argv, argv + argc);
  arguments.insert(arguments.begin() + 1, interleave.data());
  ++argc;
  benchmark::Initialize(&argc, arguments.data());
  if (argc != 2)
    throw std::runtime_error("usage: waitlab_bench OUT.json [--benchmark_filter=REGEX]");

  waitlab::bench::register_hook_benchmarks();
  waitlab::bench::register_command_benchmarks();
  waitlab::bench::register_live_benchmarks();
  MedianReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  std::ofstream out(arguments[1]);
  if (!(out << summarise(reporter.median_ns).dump(2) << std::endl))
    throw std::runtime_error("cannot write the results");
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
