// Whole processes, from start to exit, by the wall clock.
#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "bench/benchmarks.h"

namespace waitlab::bench {
namespace {

using Arguments = std::vector<std::string>;

void run_command(Arguments arguments, const std::string& output = "/dev/null") {
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0644);
  pid_t child = 0;
  int status = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status == 0) waitpid(child, &status, 0);
  if (status != 0) throw std::runtime_error(arguments[0] + ' ' + arguments[1] + " failed");
}

void add_command(const char* name, int repetitions, const Arguments& arguments) {
  const auto run = [arguments](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) run_command(arguments);
  };
  benchmark::RegisterBenchmark(name, run)->Iterations(1)->Repetitions(repetitions)->UseRealTime();
}

}  // namespace

void register_command_benchmarks() {
  const std::string here = WAITLAB_BENCH_DIR;
  const std::string corpus = WAITLAB_CORPUS_DIR;
  const std::string full_ring = here + "/full-ring.csv";
  run_command({"gzip", "-dc", corpus + "/traces/full-ring.csv.gz"}, full_ring);

  add_command("ring_schedules", 7, {here + "/ring_schedules", "200000"});
  add_command("ring_coin_tosses", 7, {here + "/ring_schedules", "200000", "tosses"});
  add_command("relacy_schedules", 7, {here + "/relacy_schedules", "200000"});
  add_command(
      "checkout", 3,
      {WAITLAB_COMMAND, "run", corpus + "/incidents/checkout.scn", "--variant", "baseline"});
  add_command("explore_1_job", 5,
              {WAITLAB_COMMAND, "explore", "--seeds", "1..40000", "--jobs", "1"});
  add_command("explore_2_jobs", 5,
              {WAITLAB_COMMAND, "explore", "--seeds", "1..40000", "--jobs", "2"});
  add_command("attribute", 41,
              {WAITLAB_COMMAND, "attribute", full_ring, "--rule", "reference", "--format", "csv"});
  add_command(
      "mawk", 41,
      {"mawk", "-F,", "{ sum[$5] += $6 } END { for (e in sum) print e, sum[e] }", full_ring});
}

}  // namespace waitlab::bench
