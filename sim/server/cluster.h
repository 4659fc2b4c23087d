// What the simulated processes of one run share.
#pragma once

#include <waitlab/subject.h>

#include "sim/engine/choices.h"
#include "sim/engine/engine.h"
#include "sim/server/history.h"
#include "sim/server/lock_table.h"
#include "sim/server/machine.h"

namespace waitlab::sim {

class LongRun;

inline constexpr uint32_t kBackgroundWorkerType = 5;

// When an open-loop client's laps are due. It has a stream of its own, so that every variant of a
// workload meets the same arrivals.
struct Arrivals {
  Choices choices;
  int64_t last_ns = 0;
};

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
    if (++work_count <= work_max) return;
    exceed_limit(long_run != nullptr ? "500,000,000 hook calls and other events"
                                     : "2,000,000 hook calls");
  }
  [[noreturn]] void exceed_limit(const char* limit) {
    exceeded_limit = limit;
    engine.stop();
  }

  int64_t draw(Duration duration) { return sim::draw(choices, duration); }

  [[nodiscard]] bool is_untimed(uint32_t event) const {
    for (const uint32_t untimed : scenario.settings.untimed) {
      if (untimed == event || untimed == (event | kAnyEvent)) return true;
    }
    return false;
  }

  const Scenario& scenario;
  const waitlab_subject& subject;
  Choices choices;
  History& history;
  Engine& engine = Engine::instance();
  void* shared = nullptr;  // The subject's.
  DecisionSet faults = 0;
  bool keeps_notes = false;
  LongRun* long_run = nullptr;  // If set, the history keeps no calls, requests or reads.

  Tick last_tick = 0;
  uint32_t work_count = 0;
  uint32_t work_max = kCallsMax;
  const char* exceeded_limit = nullptr;
  int32_t last_pid = 1000;
  std::vector<waitlab_owner> status;  // By slot, as pg_stat_activity has it; pid 0 while free.
  LockTable locks;
  WriteAheadLog wal;

  // These three: in a workload only.
  CpuQuota quota{scenario.settings.cpu_quota.min_ns};
  std::optional<Disk> disk;
  std::vector<Arrivals> arrivals;  // By the slot of a client's first copy.
};

}  // namespace waitlab::sim
