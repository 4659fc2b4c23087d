#include "hooks/attribute/exact_scan.h"

#include <limits>

namespace waitlab {

void ExactScan::take(int32_t pid, const Row& row) {
  ClaimSink& claim_sink = *this;
  backends_.get(pid, pid, forecast_, grain_, claim_sink).take(row);
}

void ExactScan::finish() {
  backends_.end_all();
  for (Worker& worker : workers_) {
    Leader* const leader = leader_of(worker.start);
    if (leader != nullptr && leader->account.pid != worker.pid) {
      // A worker's seq says nothing about the order in its leader's trace.
      for (Tally& tally : worker.waits.list())
        tally.first_seq = std::numeric_limits<int64_t>::max();
    }
    (leader != nullptr ? leader->waits : unattributed_of(worker.pid)).absorb(worker.waits);
  }
  for (auto& [anchor, leader] : leaders_) {
    close_account(sink_, leader.account, leader.failed, leader.waits);
  }
  for (auto& [pid, waits] : unattributed_) {
    close_account(sink_, {.bucket = Bucket::kUnattributed, .pid = pid}, /*failed=*/false, waits);
  }
}

void ExactScan::take_final(int32_t pid, Claim& claim) {
  Tallies& waits = claim.share.waits;
  const auto close = [&](Bucket bucket) {
    close_account(sink_, {.bucket = bucket, .pid = pid}, /*failed=*/false, waits);
  };
  switch (claim.kind) {
    case Claim::Kind::kBackground: return close(Bucket::kBackground);
    case Claim::Kind::kIdle: return close(Bucket::kIdle);
    case Claim::Kind::kIdleInTransaction: return close(Bucket::kIdleInTransaction);
    case Claim::Kind::kExecution: return close_execution(pid, claim);
    case Claim::Kind::kMessage:
      // Only a Bind that failed has a query id.
      return close_account(sink_, {Bucket::kMessage, Phase::kNone, pid, claim.seq, claim.query_id},
                           /*failed=*/claim.query_id.has_value(), waits);
    case Claim::Kind::kWorker:
      if (waits.empty()) return;
      unattributed_of(pid);
      workers_.push_back({pid, claim.anchor, Tallies(grain_)});
      for (const Tally& tally : waits.sum()) workers_.back().waits.add(tally);
      return;
    default:
      if (!unattributed_.contains(pid)) return close(Bucket::kUnattributed);
      unattributed_of(pid).absorb(waits);
  }
}

void ExactScan::close_execution(int32_t pid, Claim& claim) {
  Share& share = claim.share;
  sink_.add_execution(
      {.pid = pid,
       .seq = claim.seq,
       .query_id = claim.query_id,
       .elapsed_ns = share.elapsed_ns,
       .uncovered_ns = share.uncovered_ns,
       .failed = claim.failed,
       .whole = claim.has_anchor && claim.ended && !claim.lost_rows && !share.follows_gap});
  const Account account = {Bucket::kStatement, Phase::kNone, pid, claim.seq, claim.query_id};
  if (!claim.has_anchor || !forecast_.has_workers(pid, claim.seq)) {
    return close_account(sink_, account, claim.failed, share.waits);
  }
  const Leader leader = {account, claim.failed, claim.anchor.timestamp_ns, Tallies(grain_)};
  leaders_.try_emplace({pid, claim.seq}, leader).first->second.waits.absorb(share.waits);
}

Tallies& ExactScan::unattributed_of(int32_t pid) {
  return unattributed_.try_emplace(pid, grain_).first->second;
}

// A WorkerStart holds the leader's pid as its depth, and the execution's seq as its query id.
ExactScan::Leader* ExactScan::leader_of(const Row& start) {
  if (start.kind != RecordKind::kWorkerStart) return nullptr;
  const auto found = leaders_.find({start.depth, start.value});
  // A later timestamp means that the leader has begun a new ring, and reused the seq.
  if (found == leaders_.end() || found->second.anchor_ns > start.timestamp_ns) return nullptr;
  return &found->second;
}

}  // namespace waitlab
