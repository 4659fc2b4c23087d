// Files with which someone who lacks waitlab can see what a scenario shows.
#pragma once

#include <map>

#include "sim/history/host.h"

namespace waitlab::sim {

struct ReproducerOptions {
  std::string extension = "pg_wait_event_tracing";  // The one that the instructions load.
  bool has_tap_test = false;
  // What the scenario's schedule leads to, as `waitlab run` tells it; empty if it has none.
  std::string steps;
};

// By their paths in the folder. Throws InputError if it can have neither a client nor steps.
std::map<std::string, std::string> make_reproducer(Scenario scenario, Host& model,
                                                   const ReproducerOptions& options);

}  // namespace waitlab::sim
