// Runs a scenario once.
#pragma once

#include <waitlab/subject.h>

#include "hooks/trace/input_error.h"
#include "sim/engine/engine.h"
#include "sim/server/history.h"

namespace waitlab::sim {

// Nested calls multiply, so even a generated scenario is, very rarely, past the limits. A search
// passes over such a one.
struct RunTooLong : InputError {
  using InputError::InputError;
};

class LongRun;

struct RunOptions {
  const waitlab_subject* subject = nullptr;
  uint64_t seed = 0;  // For durations that are ranges.
  // Null follows the scenario's own schedule, or runs without preemption if it has none.
  Strategy* strategy = nullptr;
  bool keep_notes = false;
  bool keep_account = false;
  LongRun* long_run = nullptr;  // For a workload: takes the place of the history.
};

// Its history points into the scenario, which must outlive it.
struct Run {
  History history;
  Schedule schedule;
  std::optional<Hazard> hazard;
  std::vector<AccountLine> account;
  uint32_t features = 0;
  int64_t end_ns = 0;

  [[nodiscard]] uint64_t digest() const;
};

// Throws InputError if the scenario is too large to run, is a workload that was not unfolded, or
// the subject refuses to start.
Run simulate(const Scenario& scenario, const RunOptions& options);

// What a life's backend did, in the notation of docs/server.md. Needs keep_notes.
std::string order_of(const Life& life);

}  // namespace waitlab::sim
