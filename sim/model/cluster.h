// What the simulated processes of one run share.
#pragma once

#include <waitlab/subject.h>

#include "sim/engine/engine.h"
#include "sim/history/host.h"
#include "sim/model/lock_table.h"
#include "sim/model/machine.h"
#include "sim/scenario/profiles.h"

namespace waitlab::sim {

class Process;

inline constexpr uint32_t kBackgroundWorkerType = 5;

// As pg_stat_activity has it.
struct ProcessTable {
  struct Slot {
    waitlab_owner owner{};  // Pid 0 while it is free.
    waitlab_owner first_owner{};
    const Process* process = nullptr;
  };

  std::vector<Slot> slots;
  int32_t last_pid = 0;
  int64_t last_start_time = 0;
};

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

class Cluster {
 public:
  // Resets the engine and creates the subject. Throws InputError if that refuses to start.
  Cluster(const Scenario& the_scenario, const waitlab_subject& the_subject,
          const PlayOptions& the_options, Strategy* strategy);

  [[nodiscard]] bool has(waitlab_feature feature) const {
    return (subject.features & feature) != 0;
  }

  // Returns its index, which stays good for as long as a call is under way.
  template <typename Kind>
  size_t log(Kind event) {
    history.events.emplace_back(std::move(event));
    return history.events.size() - 1;
  }
  template <typename Kind>
  Kind& logged(size_t index) {
    return std::get<Kind>(history.events[index]);
  }

  // Counts a unit of work, and stops a scenario that asks for too many. A long run's chapter may
  // end here.
  void spend_budget() {
    if (++work_count_ > work_max_ || history.events.size() >= chapter_events_max_) turn_page();
  }
  // Throws whatever ended the run early and is no fault of the subject's.
  void rethrow() const;

  int64_t draw(Duration duration) {
    if (duration == Duration::of(duration.min_ns)) return duration.min_ns;
    return sim::draw(choices.write(), duration);
  }

  const Scenario& scenario;
  const Profile& profile;
  const waitlab_subject& subject;
  const PlayOptions& options;
  Engine& engine = Engine::instance();
  void* shared = nullptr;  // The subject's.

  // What the test-bed knows, and no process can see.
  History history;
  Ticks ticks;
  std::vector<uint32_t> request_counts;      // By slot.
  std::vector<waitlab_cursor> kept_cursors;  // By slot: how far a workload's trace has been read.

  SharedState<Choices> choices;
  SharedState<ProcessTable> processes;
  SharedState<LockTable> locks;
  SharedState<WriteAheadLog> wal;

  // These three: in a workload only.
  SharedState<CpuQuota> quota;
  SharedState<std::optional<Disk>> disk;
  SharedState<std::vector<Arrivals>> arrivals;  // By the slot of a client's first copy.

 private:
  void turn_page();

  uint32_t work_count_ = 0;
  const uint32_t work_max_;
  const size_t chapter_events_max_;
  std::exception_ptr chapter_error_;
};

}  // namespace waitlab::sim
