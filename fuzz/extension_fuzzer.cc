// waitlab-fuzz: the search of `explore --extension`, with libFuzzer making the choices.
//
// The code under test runs in the server, so nothing here is instrumented. The edges that a run
// takes in the extension reach libFuzzer as extra counters.
#include <absl/strings/str_split.h>

#include <cstdio>
#include <fstream>

#include "sim/live/host.h"
#include "sim/scenario/print.h"
#include "sim/search/trial.h"

namespace {

using namespace waitlab::sim;

constexpr const char* kFailureFile = "waitlab-fuzz-failure.scn";

[[gnu::used, gnu::section("__libfuzzer_extra_counters")]] uint8_t edge_counters[1 << 16];

class CountingHost final : public Host {
 public:
  explicit CountingHost(live::LiveOptions options) : host_(std::move(options)) {}

  [[nodiscard]] uint32_t features() const override { return host_.features(); }
  [[nodiscard]] bool survives_subject() const override { return true; }
  [[nodiscard]] Scenario generate(Choices& choices, Focus focus) const override {
    return host_.generate(choices, focus);
  }
  Run play(const Scenario& scenario, const PlayOptions& options) override {
    Run run = host_.play(scenario, options);
    for (const uint32_t feature : run.features) {
      edge_counters[scramble(feature) % std::size(edge_counters)] = 1;
    }
    return run;
  }

 private:
  live::LiveHost host_;
};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

live::LiveOptions options_from_environment() {
  live::LiveOptions options = {
      .build = {.folder = variable("WAITLAB_EXTENSION"), .pg_config = variable("PG_CONFIG")}};
  options.build.flags = absl::StrSplit(variable("WAITLAB_CFLAGS"), ' ', absl::SkipEmpty());
  if (options.build.folder.empty()) {
    throw waitlab::InputError("set WAITLAB_EXTENSION to the extension's folder");
  }
  return options;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  static CountingHost host(options_from_environment());
  const Trial trial = run_trial(Choices({data, size}), {.host = &host, .schedules_max = 1});
  if (!trial.failure) return 0;
  std::ofstream(kFailureFile) << print_scenario(trial.failure->scenario);
  std::fprintf(stderr, "FAILED %s: %s\nTo shrink it: waitlab shrink %s --extension %s\n",
               trial.failure->violation.property.c_str(), trial.failure->violation.detail.c_str(),
               kFailureFile, variable("WAITLAB_EXTENSION").c_str());
  std::abort();
} catch (const waitlab::InputError& error) {
  std::fprintf(stderr, "waitlab-fuzz: %s\n", error.what());
  // exit() would have libFuzzer blame the input.
  std::_Exit(2);
}
