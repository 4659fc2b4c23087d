// Turns a scenario of stated statements into SQL, a program for the stager, and a script.
#pragma once

#include <map>
#include <memory>

#include "sim/history/host.h"
#include "sim/live/rig.h"
#include "sim/live/sql_script.h"
#include "sim/live/stager/program.h"

namespace waitlab::sim::live {

// How long a client takes where the scenario does not say, as in the model.
inline constexpr int64_t kRoundTripNs = 50'000;

// What another host, the model, makes of the scenario. It says which statement a Bind's name stands
// for, and how many replies precede a change of timeout or end a batch of stored rows.
struct Rehearsal {
  // It plays a copy in which nothing is left to a search, and which keeps a real server's time
  // under the scheduler: only stated waits and pauses take any. So clients meet in the same order
  // on both.
  Rehearsal(Scenario original, Host& model);
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;

  [[nodiscard]] const Life& life_of(uint32_t client) const {
    return *std::ranges::find(lives, client, &Life::slot);
  }
  [[nodiscard]] bool is_bound_in_failed_block(uint32_t statement) const;
  // Those that are sent outside any executor, for a statement that has a `send` line.
  [[nodiscard]] std::vector<stager::LastRow> last_stored_rows() const;

  const Scenario scenario;
  const Run run;  // It points into the scenario.
  const std::vector<Life> lives;
};

// Why a real server cannot be made to do this, or "" if it can.
std::string obstacle_to_staging(const Rehearsal& model);

// REQUIRES: the program has this statement's kind and table, and all earlier ones.
std::string staged_sql(const Scenario& scenario, const stager::Program& program, uint32_t index);
// What the server calls the statement that SQL prepares.
std::string sql_prepared_name(uint32_t statement);
// The statement of this name, if the scenario has a `prepare` of it; otherwise kNobody.
uint32_t prepared_by_sql(const Scenario& scenario, const std::string& name);

// Adds the stager, and the tables, types and functions that the statements' SQL uses.
void prepare_for_staging(Preparation& preparation);

struct StagingOptions {
  // Asks the server for them. REQUIRES: it is prepared for staging.
  void find_oids(Rig& rig, const Preparation& preparation);

  std::map<std::string, uint32_t> oids;  // Of the schema's types and functions, by name.
  std::string capture_setting;           // Such as "pg_waitlab.capture", or empty.
  bool wants_true_events = false;
};

// Each client connects, and in the end hangs up. The checker awaits that, and has no more cues.
struct Staging {
  std::unique_ptr<stager::Program> program;
  AnnotatedScript script;  // Its attachment is the program.
};

// REQUIRES: there is no obstacle.
Staging stage_scenario(const Rehearsal& model, const StagingOptions& options);

}  // namespace waitlab::sim::live
