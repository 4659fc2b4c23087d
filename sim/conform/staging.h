// Turns a scenario into SQL, a program for the stager, and what each client is to do.
#pragma once

#include <map>
#include <memory>

#include "sim/check/checker.h"
#include "sim/conform/stager/program.h"

namespace waitlab::sim {

// What the model makes of a scenario, which must outlive it.
struct ModelRun {
  ModelRun(const Scenario& scenario, Host& host)
      : run(host.play(scenario, {.keep_notes = true})),
        lives(run.history.lives()),
        checker(scenario, host.features()) {
    checker.keeps_trace = true;
    checker.finish(run.history);
  }

  [[nodiscard]] const Judge& judge() const { return checker.traces()[0].judge; }
  [[nodiscard]] const Life& life_of(uint32_t client) const {
    return *std::ranges::find(lives, client, &Life::slot);
  }

  const Run run;
  const std::vector<Life> lives;
  Checker checker;
};

// The tables, types and functions that the statements' SQL uses.
std::string staging_schema();

// Why a real server cannot be made to do this, or "" if it can.
std::string obstacle_to_staging(const Scenario& scenario, const ModelRun& model);

bool is_bound_in_failed_block(const ModelRun& model, uint32_t statement);

// Whether the order of events depends on how long things take.
bool depends_on_timing(const Scenario& scenario);

struct Cue {
  enum class Kind : uint8_t { kSend, kPause, kSplit, kNotify, kCatchUp };

  Kind kind;
  std::string bytes;
  int64_t duration_ns = 0;
  uint32_t action = stager::kActionsMax;  // What a catch-up waits for; this value is nothing.
};

struct StagingOptions {
  std::map<std::string, uint32_t> oids;  // Of the schema's types and functions, by name.
  int64_t stretch = 1;                   // Every duration is multiplied by this,
  int64_t duration_ns_max = INT64_MAX;   // and then cut down to this.
  uint32_t first_client = 0;
  int64_t head_start_ns = 0;  // The other clients begin this much later.
};

struct Staging {
  std::unique_ptr<stager::Program> program;
  std::vector<std::string> connection_options;  // These two: by client.
  std::vector<std::vector<Cue>> cues;
};

// The model's run says which statement a Bind's name stands for, and how many replies precede a
// change of timeout. REQUIRES: there is no obstacle.
Staging stage_scenario(const Scenario& scenario, const ModelRun& model,
                       const StagingOptions& options);

}  // namespace waitlab::sim
