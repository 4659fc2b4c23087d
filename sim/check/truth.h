// What a correct recorder holds for one slot, worked out from the history alone. Nothing here, or
// in any property, calls the recorder or shares code with it.
#pragma once

#include <waitlab/subject.h>

#include <list>

#include "sim/check/marker_table.h"
#include "sim/check/probes.h"
#include "sim/check/tally.h"

namespace waitlab::sim {

// Something that begins during one call and ends during another.
struct Span {
  // A stale load can show what has ended, but nothing shows what has not begun.
  [[nodiscard]] bool may_be_seen_by(const Visit& visit) const {
    return starts.began < visit.in_slot().returned &&
           (visit.saw_stale || !ends.before(visit.in_slot()));
  }
  [[nodiscard]] bool must_be_seen_by(const Visit& visit) const {
    return !visit.saw_stale && starts.before(visit.in_slot()) && visit.in_slot().before(ends);
  }

  Interval starts;
  Interval ends;
};

struct TrueRing : Span {
  int32_t pid = 0;
  Interval orphaned;
  Bounds position;  // Of the first entry. A long run forgets those that have been read.
  std::vector<Entry> entries;
};

// The time for which one owner has statistics.
struct Tenancy : Span {
  struct OwnReset {
    size_t wait_count;  // How many waits came before it.
    Interval when;
  };

  [[nodiscard]] bool is_of(waitlab_owner other) const {
    return owner.pid == other.pid && owner.start_time == other.start_time;
  }

  waitlab_owner owner;
  WaitList counted;
  std::vector<OwnReset> own_resets;
};

class SlotTruth {
 public:
  SlotTruth(const Settings& settings, uint32_t features, const waitlab_traits& traits,
            Probes& probes)
      : lifetime{Tally(settings.max_tranches)},
        settings_(settings),
        features_(features),
        traits_(traits),
        probes_(probes) {}

  void follow(const Call& call);
  // REQUIRES: every call that began before the sweep ended has been followed.
  void follow_sweep(Interval sweep);
  // Between chapters, these keep it small. A read has found the entry at `index` at that position.
  void forget_through(const TrueRing& ring, size_t index, uint64_t position);
  void sum_up();

  std::list<TrueRing> rings;
  std::list<Tenancy> tenancies;
  WaitList lifetime;
  std::vector<Entry> transactions;  // `detail` is 0 for a commit, 1 for a prepare, 2 for an abort.
  std::array<uint64_t, 3> earlier_transaction_counts{};
  bool saw_stale = false;  // Any of the slot's own loads was stale.
  bool clock_lied = false;
  bool was_disturbed = false;  // A request set the level, or memory was refused.

 private:
  struct OpenWait {
    uint32_t event;
    Tick began;
    int64_t start_ns;
    Loss loss;
    bool predates_ring = false;
  };
  struct Unsettled {
    std::vector<Entry>* list;
    size_t index;
    uint64_t number;  // Of the wait or marker, among those that must be recorded.
  };

  [[nodiscard]] bool has(waitlab_feature feature) const { return (features_ & feature) != 0; }
  void be_born(waitlab_owner owner);
  void end_life(const Call& call, bool died);
  void set_level(const Call& call, waitlab_level level);
  void attach(const Call& call);
  void start_wait(const Call& call, uint32_t event);
  void end_wait(const Call& call);
  void observe(const Call& call, const waitlab_signal& signal);
  void allow_exact_marker(const Call& call);
  void add_marker(MarkerTable::Due due, Loss loss, const Call& call);
  void settle(const Call& call);
  void settle_full_batches(const Call& call);
  [[nodiscard]] uint32_t slack_ns() const { return std::max(traits_.clock_resolution_ns, 1U) - 1; }
  void forget(std::vector<Entry>& list, size_t count);

  const Settings& settings_;
  const uint32_t features_;
  const waitlab_traits& traits_;
  Probes& probes_;
  waitlab_owner owner_{};
  waitlab_level level_ = WAITLAB_OFF;
  TrueRing* ring_ = nullptr;
  Tenancy* tenancy_ = nullptr;
  MarkerTable markers_;
  std::optional<OpenWait> open_;
  std::vector<Unsettled> unsettled_;
  uint64_t required_count_ = 0;
};

}  // namespace waitlab::sim
