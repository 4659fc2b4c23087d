// An attribution rule that takes rows one at a time, and gives each account away when it is closed.
#pragma once

#include <span>

#include "hooks/attribute/exact_rule.h"
#include "hooks/attribute/tallies.h"
#include "hooks/trace/trace_source.h"

namespace waitlab {

class RuleSink {
 public:
  virtual ~RuleSink() = default;
  [[nodiscard]] virtual Grain grain() const { return Grain::kSums; }

  // All that one recording has for this account, in no order among accounts. The phases are the
  // tallies', and `failed` is the statement's.
  virtual void close(const Account& account, bool failed, std::span<const Tally> tallies) = 0;
  // The reference rule's have no times, and of its failures only those show that left an executor
  // open or never reached one.
  virtual void add_execution(const Execution& execution) = 0;
};

// Backends may be interleaved.
class RuleScan : public RowSink {
 public:
  // Ends all backends, and closes the last accounts.
  virtual void finish() = 0;
};

// Gives the waits away, if there are any, and leaves `waits` empty.
inline void close_account(RuleSink& sink, const Account& account, bool failed, Tallies& waits) {
  if (waits.empty()) return;
  if (account.bucket != Bucket::kStatement) {
    for (Tally& tally : waits.list()) tally.phase = Phase::kNone;
  }
  sink.close(account, failed, waits.sum());
  waits.clear();
}

}  // namespace waitlab
