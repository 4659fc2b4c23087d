// What the simulated processes of one run share.
#pragma once

#include <waitlab/subject.h>

#include "sim/engine/choices.h"
#include "sim/engine/engine.h"
#include "sim/server/history.h"
#include "sim/server/lock_table.h"

namespace waitlab::sim {

// Commits queue here, and whoever flushes does so for everyone who was waiting.
struct WriteAheadLog {
  uint64_t inserted = 0;
  uint64_t flushed = 0;
  bool being_flushed = false;
  std::vector<ThreadId> waiters;
};

struct Cluster {
  // No scenario may make more calls into the subject than this.
  static constexpr Tick kCallsMax = 2'000'000;

  Cluster(const Scenario& the_scenario, const waitlab_subject& the_subject, Choices the_choices,
          History& the_history)
      : scenario(the_scenario), subject(the_subject), choices(the_choices), history(the_history) {}

  [[nodiscard]] bool has(waitlab_feature feature) const {
    return (subject.features & feature) != 0;
  }
  Tick tick() { return ++last_tick; }

  // Counts a unit of work, and stops a scenario that asks for too many.
  void spend_budget() {
    if (++work_count <= kCallsMax) return;
    over_budget = true;
    engine.stop();
  }

  int64_t draw(Duration duration) {
    if (duration.min_ns == duration.max_ns) return duration.min_ns;
    constexpr uint32_t kGrains = 1 << 16;
    return duration.min_ns +
           (duration.max_ns - duration.min_ns) * choices.below(kGrains + 1) / kGrains;
  }

  const Scenario& scenario;
  const waitlab_subject& subject;
  Choices choices;
  History& history;
  Engine& engine = Engine::instance();
  void* shared = nullptr;  // The subject's.
  DecisionSet faults = 0;
  bool keeps_notes = false;

  Tick last_tick = 0;
  uint32_t work_count = 0;
  bool over_budget = false;
  int32_t last_pid = 1000;
  std::vector<waitlab_owner> status;  // By slot, as pg_stat_activity has it; pid 0 while free.
  LockTable locks;
  WriteAheadLog wal;
};

}  // namespace waitlab::sim
