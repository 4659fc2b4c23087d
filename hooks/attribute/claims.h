// The exact rule's forward pass over one backend. It adds each row to a claim, which later rows may
// still decide: a Bind's waits belong to an execution only if its portal is ever run.
#pragma once

#include <optional>
#include <vector>

#include "hooks/attribute/claim_table.h"

namespace waitlab {

class Claims {
 public:
  Claims(int32_t pid, const Forecast& forecast, Grain grain, ClaimSink& sink)
      : pid_(pid), claims_(pid, forecast, grain, sink), provisional_(grain) {}

  void take(const Row& row);
  void finish();

 private:
  using Kind = Claim::Kind;

  struct OfRow {
    ClaimId claim = kUnknownClaim;
    Phase phase = Phase::kNone;
  };
  struct Previous {
    int64_t seq = 0;
    int64_t timestamp_ns = 0;
  };

  void scan(const Row& row);
  void scan_boundary(const Row& row);
  void add_to(Share& share, const Row& row, Phase phase) const;
  ClaimId note_new(ClaimId id);
  ClaimId linked(const Row& row, Kind kind_if_new);
  ClaimId execution_of(const Row& row);
  ClaimId message_of(const Row& row);
  void settle(ClaimId claim, Phase before_analysis, Phase after_analysis, Phase committing);
  void note_gap();
  void note_unknown_message();
  void end_transaction();
  void end_session();

  const int32_t pid_;
  ClaimTable claims_;
  // The rows that the next boundary decides. Their phases are kParse, kBind and kCommit so far.
  Share provisional_;
  std::vector<ClaimId> in_transaction_;  // Its Binds and executions.
  std::vector<ClaimId> committing_;      // The same, from its end until the next boundary.
  std::vector<ClaimId> parses_;          // The session's, of which some may have been decided.
  std::optional<Previous> previous_;     // The last row, unless a gap follows it.
  bool saw_message_start_ = false;       // No row of the current message is lost.
  uint32_t epoch_ = 0;
  uint64_t new_count_ = 0;
};

}  // namespace waitlab
