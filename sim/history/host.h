// A host plays a scenario against a subject, the code under test, and writes a history.
#pragma once

#include <functional>

#include "hooks/trace/input_error.h"
#include "sim/engine/account.h"
#include "sim/history/history.h"

namespace waitlab::sim {

// The run is past one of the host's limits, and says nothing about the subject.
struct OverLimit : InputError {
  using InputError::InputError;
};

class Strategy;
struct Weakening;

struct PlayOptions {
  std::optional<uint64_t> seed;  // In place of the scenario's.
  // Null follows the scenario's own schedule, or runs without preemption if it has none.
  Plan* plan = nullptr;
  Strategy* strategy = nullptr;  // In place of a plan. These two are only for the model.
  const Weakening* weakening = nullptr;
  bool keep_features = false;  // From a host for which they cost something.
  bool keep_notes = false;
  bool keep_account = false;
  // For the model: messages, calls and workers take no time, as on a server under the scheduler.
  bool is_work_instant = false;
  // Takes each chapter of a long run but the last.
  std::function<void(const History&)> on_chapter;
  // For a caller that must know the schedule even if the run never returns.
  std::function<void(const Deviation&)> on_deviation;
};

inline constexpr uint32_t kFeaturesPerEdge = 8;

// Its history points into the scenario, which must outlive it.
struct Run {
  [[nodiscard]] uint64_t digest() const {
    Digest digest;
    for (const Deviation& it : schedule) digest.add(it.decision, it.thread, it.step, it.value);
    history.add_to(digest);
    return digest.value();
  }

  History history;
  Schedule schedule;
  std::vector<AccountLine> account;
  // What the run did in the subject's code, if the host can see that: each is an edge between two
  // basic blocks, with roughly how often it was taken.
  std::vector<uint32_t> features;
  int64_t end_ns = 0;
  uint64_t throttled_period_count = 0;  // Of a workload's CPU quota.
  bool could_load_stale = true;         // False, if the host knows that no load had that choice.
};

// It may be used on both sides of a fork().
class Host {
 public:
  virtual ~Host() = default;

  // The subject's waitlab_feature bits.
  [[nodiscard]] virtual uint32_t features() const = 0;
  // Whether play() returns even if the subject crashes or hangs. If not, call it in a child.
  [[nodiscard]] virtual bool survives_subject() const = 0;
  // Whether a run takes milliseconds, so that shrinking can afford few.
  [[nodiscard]] virtual bool is_slow() const { return false; }
  // A scenario to search for bad schedules in.
  [[nodiscard]] virtual Scenario generate(Choices& choices, Focus focus) const = 0;
  // Throws OverLimit, or InputError for a scenario that this host cannot play.
  virtual Run play(const Scenario& scenario, const PlayOptions& options) = 0;
};

}  // namespace waitlab::sim
