// One thing that a correct recorder holds: a finished wait, a marker, or a transaction's end.
#pragma once

#include "sim/history/events.h"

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

// The call that gave rise to it.
struct Cause {
  Interval when;
  Label label;
  Nesting nesting = Nesting::kTopLevel;
  bool in_worker = false;
  bool exiting = false;
};

struct Entry {
  [[nodiscard]] bool is_required() const { return loss == Loss::kNone; }
  [[nodiscard]] Tick born() const { return cause.when.began; }  // It cannot be seen before this,

  Cause cause;
  Tick settled = kNeverTick;  // and must be after this.
  RecordKind kind = RecordKind::kWait;
  Loss loss = Loss::kNone;
  uint32_t detail = 0;
  uint32_t slack_ns = 0;  // How far its times may be off, for a subject with a coarse clock.
  int64_t value = 0;
  int64_t timestamp_ns = 0;
  int64_t other_timestamp_ns = 0;  // A call may read the clock twice, and either reading will do.
};

}  // namespace waitlab::sim
