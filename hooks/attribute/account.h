// What an attribution rule says: the account that each wait is charged to.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "hooks/trace/trace.h"

namespace waitlab {

enum class Bucket : uint8_t {
  kStatement,
  kIdle,
  kUnattributed,
  kNoStatement,        // The reference rule only.
  kIdleInTransaction,  // This and the rest: the exact rule only.
  kBackground,
  kMessage,
};

enum class Phase : uint8_t {
  kNone,
  kPre,  // These two: the reference rule.
  kStatement,
  kParse,  // These four: the exact rule.
  kBind,
  kExecute,
  kCommit,
};

// "<idle>" and the like; empty for kStatement, which goes by its seq.
std::string_view bucket_name(Bucket bucket);
std::string_view phase_name(Phase phase);

struct Account {
  Bucket bucket = Bucket::kUnattributed;
  Phase phase = Phase::kNone;
  // The backend whose account this is. It differs from the wait's own for a parallel worker.
  int32_t pid = 0;
  // The marker that opened the account, or 0 where a backend has only one of this bucket.
  int64_t seq = 0;
  // Absent for anything but a statement or a failed Bind, and where the markers that carried it
  // were lost.
  std::optional<int64_t> query_id;

  bool operator==(const Account&) const = default;
};

// A rule calls charge() exactly once for each wait, though not in order of seq.
class ChargeSink {
 public:
  virtual ~ChargeSink() = default;
  virtual void charge(const BackendTrace& backend, const Row& wait, const Account& account) = 0;
};

}  // namespace waitlab
