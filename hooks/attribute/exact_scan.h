// The exact rule, a row at a time.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "hooks/attribute/by_backend.h"
#include "hooks/attribute/claims.h"
#include "hooks/attribute/rule_scan.h"

namespace waitlab {

// The forecast should have taken a row some time before this scan does. Where it has not, a far
// link or a WorkerStart may find its marker forgotten, and its waits are then <unattributed>.
class ExactScan final : public RuleScan, private ClaimSink {
 public:
  ExactScan(const Forecast& forecast, RuleSink& sink)
      : forecast_(forecast), sink_(sink), grain_(sink.grain()) {}

  void take(int32_t pid, const Row& row) override;
  void end_backend(int32_t pid) override { backends_.end(pid); }
  void finish() override;

 private:
  // These two wait for the end of the trace, because either's backend may come first.
  struct Leader {
    Account account;
    bool failed = false;
    int64_t anchor_ns = 0;
    Tallies waits;
  };
  struct Worker {
    int32_t pid = 0;
    Row start;
    Tallies waits;
  };

  void take_final(int32_t pid, Claim& claim) override;
  void close_execution(int32_t pid, Claim& claim);
  Tallies& unattributed_of(int32_t pid);
  Leader* leader_of(const Row& start);

  const Forecast& forecast_;
  RuleSink& sink_;
  const Grain grain_;
  ByBackend<Claims> backends_;
  std::map<std::pair<int32_t, int64_t>, Leader> leaders_;  // By pid and seq.
  std::vector<Worker> workers_;
  std::map<int32_t, Tallies> unattributed_;  // Of the backends that have been workers.
};

}  // namespace waitlab
