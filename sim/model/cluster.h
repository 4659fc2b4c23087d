// What the simulated processes of one run share.
#pragma once

#include <waitlab/subject.h>

#include <map>

#include "sim/engine/engine.h"
#include "sim/history/host.h"
#include "sim/model/lock_table.h"
#include "sim/model/machine.h"
#include "sim/scenario/profiles.h"

namespace waitlab::sim {

class Process;

inline constexpr uint32_t kBackgroundWorkerType = 5;

// Who has a slot, as pg_stat_activity shows it.
struct Tenant {
  waitlab_owner owner{};  // Pid 0 while it is free.
  waitlab_owner first_owner{};
  int32_t life_count = 0;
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

struct PreparedTransaction {
  enum class State : uint8_t { kBeingWritten, kBusy, kReady };

  State state = State::kBeingWritten;
  std::vector<LockTable::Held> locks;
  std::vector<const Statement*> alterations;
};

// The queue of notifications, which are all alike.
struct NotificationQueue {
  struct Place {
    uint64_t read_count = 0;
    bool is_signalled = false;
    bool owes_wake_up = false;
  };

  uint64_t published_count = 0;
  std::map<uint32_t, Place> listeners;  // By slot.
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
  // In causal order, a step that only says where a call begins or ends.
  void mark(Operation::Kind kind) {
    if (engine.is_causal()) engine.perform({.kind = kind});
  }
  // Gives the slot to a new process. A pid of 0 asks for a new one.
  waitlab_owner admit(uint32_t slot, int32_t pid);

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
  std::vector<const Process*> processes;     // By slot; null while it is free.
  // The subject's, in processes that never exited. They may be all that points to a block.
  std::vector<std::vector<std::byte>> abandoned_states;
  bool has_lost_frames =
      false;  // A jump has left the subject, and may have dropped such a pointer.

  SharedState<Choices> choices;
  std::vector<SharedState<Tenant>> tenants;  // By slot.
  SharedState<LockTable> locks;
  SharedState<WriteAheadLog> wal;
  SharedState<std::map<std::string, PreparedTransaction>> prepared_transactions;  // By label.
  SharedState<NotificationQueue> notifications;

  // These three: in a workload only.
  SharedState<CpuQuota> quota;
  SharedState<std::optional<Disk>> disk;
  SharedState<std::vector<Arrivals>> arrivals;  // By the slot of a client's first copy.

 private:
  void turn_page();

  int32_t worker_count_ = 0;  // Ever.
  uint32_t work_count_ = 0;
  const uint32_t work_max_;
  const size_t chapter_events_max_;
  std::exception_ptr chapter_error_;
};

}  // namespace waitlab::sim
