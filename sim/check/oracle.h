// What a correct recorder holds, worked out from the server's log alone. Nothing here, or in any
// checker, calls the recorder or shares code with it.
#pragma once

#include <list>

#include "sim/check/invariants.h"
#include "sim/server/simulate.h"

namespace waitlab::sim {

// The only reasons for which a wait that ended properly may be missing. One that starts under the
// guard, is superseded by another start, or starts with capture off must be missing.
enum class Loss : uint8_t {
  kNone,
  kLevelChanged,   // The level was assigned while it was in flight.
  kHooksBypassed,  // The hooks were off, or a chained one dropped a call or threw.
  kAttaching,      // Its ring or table was being attached, or memory for it was refused.
  kDeath,          // Its process was killed before it had to be visible.
  kExactMarker,    // Not a wait: the exact rule's markers are judged by the answers that they give.
};

struct Entry {
  RecordKind kind = RecordKind::kWait;
  Loss loss = Loss::kNone;
  uint32_t detail = 0;
  int64_t value = 0;
  int64_t timestamp_ns = 0;
  int64_t other_timestamp_ns = 0;  // A call may read the clock twice, and either reading will do.
  Tick born = 0;                   // It cannot be seen before this,
  Tick settled = kNeverTick;       // and must be after this.

  [[nodiscard]] bool is_required() const { return loss == Loss::kNone; }
};

// Something that begins during one call and ends during another.
struct Span {
  Interval starts;
  Interval ends;

  // A stale load can show what has ended, but nothing shows what has not begun.
  [[nodiscard]] bool may_be_seen_by(const Visit& visit) const {
    return starts.began < visit.when.returned && (visit.saw_stale || !ends.before(visit.when));
  }
  [[nodiscard]] bool must_be_seen_by(const Visit& visit) const {
    return !visit.saw_stale && starts.before(visit.when) && visit.when.before(ends);
  }
};

struct TrueRing : Span {
  int32_t pid = 0;
  Interval orphaned;
  std::vector<Entry> entries;
};

// The time for which one owner has statistics.
struct Tenancy : Span {
  struct OwnReset {
    size_t wait_count;  // How many waits came before it.
    Interval when;
  };

  waitlab_owner owner{};
  std::vector<Entry> waits;
  std::vector<OwnReset> own_resets;
};

struct SlotTruth {
  std::list<TrueRing> rings;
  std::list<Tenancy> tenancies;
  std::vector<Entry> lifetime_waits;
  std::vector<Entry> transactions;  // `detail` is the signal's kind.
  bool saw_stale = false;           // Any of the slot's own loads was stale.
};

SlotTruth derive_truth(const Run& run, uint32_t slot, Findings& findings);

// Whether a call of this slot's process ran at the same time, or was left unfinished before it.
// A successor's write, begun at `last_write` and finished by now, makes an unfinished one good.
bool overlaps_a_call(const Run& run, const Visit& visit, Tick last_write = 0);

}  // namespace waitlab::sim
