// The claims of one backend that a later row could still reach. The others are given away, and
// their room is used again.
#pragma once

#include <initializer_list>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hooks/attribute/claim.h"
#include "hooks/attribute/forecast.h"

namespace waitlab {

class ClaimTable {
 public:
  ClaimTable(int32_t pid, const Forecast& forecast, Grain grain, ClaimSink& sink);

  // Valid until the next add.
  Claim& operator[](ClaimId id) { return claims_[id]; }

  ClaimId add_anchored(Claim::Kind kind, const Row& anchor);
  ClaimId add_lost(Claim::Kind kind, int64_t anchor_seq);
  // Nothing if the marker at `seq` is lost and has no claim yet. kUnknownClaim if the row there
  // names none.
  [[nodiscard]] std::optional<ClaimId> find(int64_t seq) const;

  // The rows from `first_seq` up to, but not including, `end_seq` are lost.
  void note_lost(int64_t first_seq, int64_t end_seq) { gaps_.emplace_back(first_seq, end_seq); }

  // Doubling keeps the work for each claim small.
  [[nodiscard]] bool is_due_for_sweep() const { return live_.size() > 2 * kept_count_; }
  // Gives away the claims that no row after `seq` can reach, other than those that are `held`.
  void sweep(int64_t seq, std::initializer_list<std::span<const ClaimId>> held);
  // Gives away all.
  void finish();

 private:
  ClaimId add(Claim::Kind kind, int64_t seq);
  [[nodiscard]] bool is_reachable(const Claim& claim, int64_t seq) const;
  void keep(ClaimId id);
  void release_unkept();

  const int32_t pid_;
  const Forecast& forecast_;
  const Grain grain_;
  ClaimSink& sink_;

  std::vector<Claim> claims_;
  std::vector<ClaimId> free_;
  std::vector<ClaimId> live_;      // In order of creation, without the fixed claims.
  std::vector<ClaimId> anchored_;  // Those of them that have an anchor, so in order of seq.
  std::unordered_map<int64_t, ClaimId> lost_anchors_;  // The others, by seq.
  std::vector<std::pair<int64_t, int64_t>> gaps_;
  std::vector<bool> is_kept_;  // By id, during a sweep.
  size_t kept_count_ = 8;      // By the last sweep.
};

}  // namespace waitlab
