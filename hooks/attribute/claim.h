// What the exact rule has gathered for one message or execution, and what it takes that to be.
#pragma once

#include <cstdint>
#include <optional>

#include "hooks/attribute/saturating.h"
#include "hooks/attribute/tallies.h"

namespace waitlab {

// Some rows' waits and time. The time from one row to the start of the next goes with the later.
struct Share {
  explicit Share(Grain grain) : waits(grain) {}

  // Leaves `other` empty.
  void absorb(Share& other) {
    waits.absorb(other.waits);
    add_saturating(elapsed_ns, other.elapsed_ns);
    add_saturating(uncovered_ns, other.uncovered_ns);
    follows_gap = follows_gap || other.follows_gap;
    other.clear();
  }

  void clear() {
    waits.clear();
    elapsed_ns = uncovered_ns = 0;
    follows_gap = false;
  }

  Tallies waits;
  int64_t elapsed_ns = 0;
  int64_t uncovered_ns = 0;
  bool follows_gap = false;  // One of the rows does, so the time before it is not known.
};

using ClaimId = uint32_t;

struct Claim {
  enum class Kind : uint8_t {
    kUnknown,
    kBackground,
    kIdle,
    kIdleInTransaction,
    kExecution,
    kMessage,
    kWorker,  // Its WorkerStart names an execution of another backend.
    // Undecided. These come to nothing if they are still so when the trace ends.
    kParse,
    kBind,
    kFirstExecution,  // A Parse whose statement has run: see `other`.
  };

  Kind kind = Kind::kUnknown;
  bool has_anchor = false;  // The marker that names it is in the trace.
  bool ended = false;
  bool failed = false;
  bool lost_rows = false;
  ClaimId other = 0;   // For a Bind, its statement's Parse.
  uint32_t epoch = 0;  // How many times the trace had been in doubt when this was claimed.
  int64_t seq = 0;
  int64_t last_use_seq = 0;
  std::optional<int64_t> query_id;
  Row anchor;  // If it has one.
  Share share;
};

// The first four claims of a backend are the kinds that need no marker.
constexpr ClaimId fixed_claim(Claim::Kind kind) { return static_cast<ClaimId>(kind); }
inline constexpr ClaimId kUnknownClaim = fixed_claim(Claim::Kind::kUnknown);
inline constexpr ClaimId kFixedClaimCount = fixed_claim(Claim::Kind::kIdleInTransaction) + 1;

class ClaimSink {
 public:
  virtual ~ClaimSink() = default;
  // Nothing can change the claim any more. It is neither undecided nor a kFirstExecution.
  virtual void take_final(int32_t pid, Claim& claim) = 0;
};

}  // namespace waitlab
