#include "hooks/attribute/claim_table.h"

#include <algorithm>

namespace waitlab {

ClaimTable::ClaimTable(int32_t pid, const Forecast& forecast, Grain grain, ClaimSink& sink)
    : pid_(pid), forecast_(forecast), grain_(grain), sink_(sink) {
  claims_.reserve(2 * size_t{kFixedClaimCount});
  for (ClaimId id = 0; id < kFixedClaimCount; ++id) {
    claims_.push_back({.kind = static_cast<Claim::Kind>(id), .share = Share(grain)});
  }
}

ClaimId ClaimTable::add_anchored(Claim::Kind kind, const Row& anchor) {
  const ClaimId id = anchored_.emplace_back(add(kind, anchor.seq));
  claims_[id].has_anchor = true;
  claims_[id].anchor = anchor;
  return id;
}

ClaimId ClaimTable::add_lost(Claim::Kind kind, int64_t anchor_seq) {
  return lost_anchors_[anchor_seq] = add(kind, anchor_seq);
}

ClaimId ClaimTable::add(Claim::Kind kind, int64_t seq) {
  if (free_.empty()) {
    free_.push_back(static_cast<ClaimId>(claims_.size()));
    claims_.push_back({.share = Share(grain_)});
  }
  const ClaimId id = live_.emplace_back(free_.back());
  free_.pop_back();
  // The share is empty, and keeps its memory.
  claims_[id] = {
      .kind = kind, .seq = seq, .last_use_seq = seq, .share = std::move(claims_[id].share)};
  return id;
}

std::optional<ClaimId> ClaimTable::find(int64_t seq) const {
  if (!anchored_.empty() && claims_[anchored_.back()].seq == seq) return anchored_.back();
  const auto anchored = std::partition_point(anchored_.begin(), anchored_.end(),
                                             [&](ClaimId id) { return claims_[id].seq < seq; });
  if (anchored != anchored_.end() && claims_[*anchored].seq == seq) return *anchored;
  const auto gap = std::partition_point(gaps_.begin(), gaps_.end(),
                                        [&](const auto& it) { return it.second <= seq; });
  if (gap == gaps_.end() || seq < gap->first) return kUnknownClaim;
  const auto lost = lost_anchors_.find(seq);
  return lost != lost_anchors_.end() ? std::optional(lost->second) : std::nullopt;
}

void ClaimTable::sweep(int64_t seq, std::initializer_list<std::span<const ClaimId>> held) {
  is_kept_.assign(claims_.size(), false);
  for (const std::span<const ClaimId> ids : held) {
    for (const ClaimId id : ids) keep(id);
  }
  for (const ClaimId id : live_) {
    if (is_reachable(claims_[id], seq)) keep(id);
  }
  release_unkept();
  // A sweep costs as much as the table is large, even if most of that is free.
  kept_count_ = std::max(live_.size(), claims_.size() / 4);
}

void ClaimTable::finish() {
  is_kept_.assign(claims_.size(), false);
  release_unkept();
  for (ClaimId id = 0; id < kFixedClaimCount; ++id) sink_.take_final(pid_, claims_[id]);
}

// A prepared statement may first run at any time, and a session's end decides it otherwise.
bool ClaimTable::is_reachable(const Claim& claim, int64_t seq) const {
  return claim.kind == Claim::Kind::kParse || forecast_.is_near(claim.last_use_seq, seq) ||
         forecast_.has_far_link_after(pid_, claim.seq, seq);
}

// A Parse and its first execution name each other, so they go together.
void ClaimTable::keep(ClaimId id) {
  for (; !is_kept_[id]; id = claims_[id].other) is_kept_[id] = true;
}

// A Parse is older than its execution, so it is added to that in time.
void ClaimTable::release_unkept() {
  for (const ClaimId id : live_) {
    if (is_kept_[id]) continue;
    Claim& claim = claims_[id];
    switch (claim.kind) {
      case Claim::Kind::kFirstExecution: claims_[claim.other].share.absorb(claim.share); break;
      case Claim::Kind::kUnknown:
      case Claim::Kind::kParse:
      case Claim::Kind::kBind: claims_[kUnknownClaim].share.absorb(claim.share); break;
      default: sink_.take_final(pid_, claim);
    }
    claim.share.clear();
    if (!claim.has_anchor) lost_anchors_.erase(claim.seq);
    free_.push_back(id);
  }
  const auto is_released = [&](ClaimId id) { return !is_kept_[id]; };
  std::erase_if(live_, is_released);
  std::erase_if(anchored_, is_released);
}

}  // namespace waitlab
