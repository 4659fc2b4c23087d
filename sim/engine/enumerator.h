// The strategy that visits each execution once: partial-order reduction, for RC11.
//
// No execution has a cycle of program order and reads-from, so each can be run with every load
// after the store that it reads. Of those runs this takes one. The lowest thread that can go on
// does, and forks over all that its step may do now: each store that a load may read, each place
// for a store. One more branch is left for the rest: the step *waits*, until a store comes that it
// has not turned down, or for a lock or the host's state, until a step has run that does not
// commute with it.
//
// To wait for what never comes would waste a run. So that branch is opened only once some run below
// the fork has met such a step, and that step did not depend on the one that might wait. If any
// execution needs the branch, the first such step in it is met, since it can run either way.
//
// A thread that spins is stopped, since the executions with one round fewer are visited too.
#pragma once

#include "sim/engine/engine.h"
#include "sim/engine/execution.h"

namespace waitlab::sim {

struct Fork {
  [[nodiscard]] bool is_waiting() const { return taken == count; }
  [[nodiscard]] uint32_t branch_count() const { return count + (may_wait ? 1 : 0); }

  uint32_t taken = 0;
  uint32_t count = 0;  // Not counting the branch that waits, which is the last.
  bool may_wait = false;
};
using Path = std::vector<Fork>;

// Moves to the next path that begins with the same `fixed_count` forks. Returns false if none is
// left.
bool next_path(Path& path, size_t fixed_count);

class Enumerator final : public Strategy {
 public:
  static constexpr uint32_t kStepsMax = 50'000;

  enum class Ending : uint8_t {
    kComplete,
    kRedundant,  // It was abandoned: it waited in vain, or spun on what was about to change.
    // After these the run goes on as a plain one, and so shows whether it ever ends.
    kStuck,
    kTooLong,
    kUnrepeatable,  // The same choices led to another step than they had before.
  };

  // `faults_max` is for each run.
  Enumerator(uint32_t thread_count, uint32_t faults_max);

  // Before each run, which follows the path and then extends it. REQUIRES: the run is causal.
  void begin(Path& path);
  [[nodiscard]] Ending ending() const { return ending_; }
  [[nodiscard]] const Execution& execution() const { return execution_; }

  ThreadId preempt(const Point& point, ThreadSet able) override;
  ThreadId resume(const Point& point, ThreadSet able, ThreadId usual) override;
  uint32_t staleness(const Point& point, uint32_t max) override;
  bool fault(const Point& point, FaultId fault) override;
  bool fails_spuriously(const Point& point) override;

 private:
  struct Thread {
    std::optional<Operation> next;  // Once it has announced it.
    std::vector<uint32_t> past;
    StepIndex waits_since = kNoStep;
    bool is_woken = false;
    bool spins = false;
    uint32_t offer_count = 0;
    uint32_t shared_locks = 0;  // A bit for each that it holds so.
  };
  // A step on a place, and the fork at which it could have waited.
  struct Use {
    StepIndex step;
    uint32_t fork;
  };
  struct Place {
    ThreadSet users = 0;
    std::vector<Use> uses;
  };

  ThreadId choose(ThreadSet able, ThreadId usual);
  bool try_to_run(ThreadId id);
  // The outcomes of its next step that it has not turned down.
  void list_fresh_outcomes(ThreadId id, uint32_t place);
  Fork& fork(uint32_t count);
  uint32_t place_of(const Operation& operation);
  [[nodiscard]] StepIndex store_at(uint32_t place, uint32_t age) const;
  void open_waits(ThreadId id, uint32_t place, bool writes);
  void run(ThreadId id, uint32_t place, uint32_t fork_index);
  void add_cause(StepIndex from);
  void give_up(ThreadSet able);

  Engine& engine_ = Engine::instance();
  const uint32_t faults_max_;
  Path* path_ = nullptr;
  size_t depth_ = 0;
  Ending ending_ = Ending::kComplete;
  Execution execution_;
  std::vector<Thread> threads_;
  ThreadSet started_ = 0;
  AddressNumbers place_ids_;
  std::vector<Place> places_;
  std::vector<Engine::Outcome> outcomes_;
  Engine::Outcome chosen_{};
};

}  // namespace waitlab::sim
