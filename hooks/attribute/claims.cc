#include "hooks/attribute/claims.h"

#include <limits>

namespace waitlab {

void Claims::take(const Row& row) {
  if (!previous_) {
    claims_.note_lost(std::numeric_limits<int64_t>::min(), row.seq);
  } else if (row.seq - 1 != previous_->seq) {
    claims_.note_lost(previous_->seq + 1, row.seq);
    previous_.reset();
    note_gap();
  }
  is_boundary(row.kind) ? scan_boundary(row) : scan(row);
  previous_ = {row.seq, row.timestamp_ns};

  if (!claims_.is_due_for_sweep()) return;
  std::erase_if(parses_, [&](ClaimId id) { return claims_[id].kind != Kind::kParse; });
  claims_.sweep(row.seq, {in_transaction_, committing_});
}

void Claims::finish() {
  // Whatever is still open when the trace ends has rows to come.
  note_gap();
  claims_.finish();
}

void Claims::scan(const Row& row) {
  const auto give = [&](ClaimId id, Phase phase) { add_to(claims_[id].share, row, phase); };
  if (row.scope >= Scope::kBackground && row.scope <= Scope::kIdleInTransaction)
    saw_message_start_ = true;
  // It may be part of this message or of its transaction's end, whose time would then be too low.
  if (row.scope == Scope::kUnknown) saw_message_start_ = false;
  if (row.scope == Scope::kCommit && row.link != kNoLink && !saw_message_start_) {
    if (const std::optional<ClaimId> id = claims_.find(row.link)) claims_[*id].lost_rows = true;
  }
  switch (row.scope) {
    case Scope::kNone:
    case Scope::kUnknown: give(kUnknownClaim, Phase::kNone); break;
    case Scope::kBackground: give(fixed_claim(Kind::kBackground), Phase::kNone); break;
    case Scope::kIdle: give(fixed_claim(Kind::kIdle), Phase::kNone); break;
    case Scope::kIdleInTransaction:
      give(fixed_claim(Kind::kIdleInTransaction), Phase::kNone);
      break;
    case Scope::kParse: add_to(provisional_, row, Phase::kParse); break;
    case Scope::kPlan: add_to(provisional_, row, Phase::kBind); break;
    case Scope::kCommit: add_to(provisional_, row, Phase::kCommit); break;
    case Scope::kMessage: give(message_of(row), Phase::kNone); break;
    case Scope::kWorker: give(linked(row, Kind::kWorker), Phase::kExecute); break;
    case Scope::kExecute:
      const ClaimId execution = execution_of(row);
      give(execution, Phase::kExecute);
      // A simple Query's statement starts to execute, and what led up to that is its own.
      if (row.link == row.seq && !row.is_wait()) {
        // No hook has named a cursor's query yet. Its end will, unless that is lost.
        if (row.kind != RecordKind::kCursorStart) claims_[execution].query_id = row.value;
        settle(execution, Phase::kParse, Phase::kBind, Phase::kCommit);
      }
  }
  const bool ends_transaction =
      row.kind == RecordKind::kTxnCommit || row.kind == RecordKind::kTxnAbort;
  if (ends_transaction && row.depth == 0) end_transaction();
}

void Claims::scan_boundary(const Row& row) {
  OfRow of_row;
  if (row.kind == RecordKind::kParseComplete && row.scope == Scope::kParse) {
    of_row = {note_new(claims_.add_anchored(Kind::kParse, row)), Phase::kParse};
  } else if (row.kind == RecordKind::kBindComplete && row.scope == Scope::kPlan) {
    const ClaimId parse = row.link < row.seq ? linked(row, Kind::kParse) : kUnknownClaim;
    of_row = {note_new(claims_.add_anchored(Kind::kBind, row)), Phase::kBind};
    claims_[of_row.claim].other = parse;
    in_transaction_.push_back(of_row.claim);
  } else if (row.scope == Scope::kExecute || row.scope == Scope::kCommit) {
    const bool executing = row.scope == Scope::kExecute;
    of_row = {execution_of(row), executing ? Phase::kExecute : Phase::kCommit};
    Claim& execution = claims_[of_row.claim];
    if (executing) execution.query_id = row.value;
    execution.ended = true;
    execution.failed = execution.failed || (executing && row.kind == RecordKind::kErrorResponse);
  } else if (row.scope == Scope::kMessage) {
    of_row = {message_of(row)};
    // A Bind that fails executes nothing, but its error says which statement it was for.
    if (row.link == row.seq && row.value != 0) claims_[of_row.claim].query_id = row.value;
  } else if (row.kind != RecordKind::kParseComplete) {
    // A Parse that the recorder could not list has no owner, but is known to have run no portal.
    note_unknown_message();
  }
  add_to(claims_[of_row.claim].share, row, of_row.phase);
  committing_.clear();
  const bool is_execution = claims_[of_row.claim].kind == Kind::kExecution;
  settle(of_row.claim, of_row.phase, of_row.phase, is_execution ? Phase::kCommit : of_row.phase);
  saw_message_start_ = true;
  if (row.kind == RecordKind::kSessionEnd) end_session();
}

void Claims::add_to(Share& share, const Row& row, Phase phase) const {
  if (row.is_wait()) share.waits.add(Tally::of(pid_, row, phase));
  add_saturating(share.elapsed_ns, row.duration_ns());
  int64_t between_ns = 0;
  if (!previous_ ||
      __builtin_sub_overflow(row.timestamp_ns, previous_->timestamp_ns, &between_ns)) {
    share.follows_gap = true;
  } else if (between_ns > row.duration_ns()) {
    add_saturating(share.elapsed_ns, between_ns - row.duration_ns());
    add_saturating(share.uncovered_ns, between_ns - row.duration_ns());
  }
}

ClaimId Claims::note_new(ClaimId id) {
  ++new_count_;
  claims_[id].epoch = epoch_;
  if (claims_[id].kind == Kind::kParse) parses_.push_back(id);
  return id;
}

// The claim of the marker that this row links to, which may be the row itself or be lost.
ClaimId Claims::linked(const Row& row, Kind kind_if_new) {
  if (row.link == kNoLink || row.link > row.seq) return kUnknownClaim;
  if (row.link == row.seq) return note_new(claims_.add_anchored(kind_if_new, row));
  const std::optional<ClaimId> found = claims_.find(row.link);
  const ClaimId id = found ? *found : note_new(claims_.add_lost(kind_if_new, row.link));
  claims_[id].last_use_seq = row.seq;
  return id;
}

ClaimId Claims::execution_of(const Row& row) {
  const uint64_t known_count = new_count_;
  const ClaimId id = linked(row, Kind::kExecution);
  Claim& claim = claims_[id];
  if (new_count_ != known_count) {
    in_transaction_.push_back(id);
    // A portal whose Bind is lost may be the first to run any statement that is bound now.
    if (!claim.has_anchor) ++epoch_;
  }
  if (claim.kind != Kind::kBind) return claim.kind == Kind::kExecution ? id : kUnknownClaim;

  claim.kind = Kind::kExecution;
  // The Bind links to the Parse only if the statement had not run by then. If the trace is whole
  // from there to here, it has not run since.
  if (Claim& parse = claims_[claim.other]; parse.kind == Kind::kParse) {
    parse.kind = claim.epoch == epoch_ ? Kind::kFirstExecution : Kind::kUnknown;
    parse.other = id;
    claim.lost_rows = claim.lost_rows || parse.lost_rows || !parse.has_anchor;
  }
  return id;
}

ClaimId Claims::message_of(const Row& row) {
  const ClaimId id = linked(row, Kind::kMessage);
  // A portal is being shut down, and the recorder saw that it never ran.
  if (claims_[id].kind == Kind::kBind) claims_[id].kind = Kind::kMessage;
  return claims_[id].kind == Kind::kMessage ? id : kUnknownClaim;
}

void Claims::settle(ClaimId claim, Phase before_analysis, Phase after_analysis, Phase committing) {
  if (!saw_message_start_) claims_[claim].lost_rows = true;
  for (Tally& tally : provisional_.waits.list()) {
    tally.phase = tally.phase == Phase::kParse  ? before_analysis
                  : tally.phase == Phase::kBind ? after_analysis
                                                : committing;
  }
  claims_[claim].share.absorb(provisional_);
}

void Claims::note_gap() {
  ++epoch_;
  saw_message_start_ = false;
  claims_[kUnknownClaim].share.absorb(provisional_);
  for (const ClaimId id : in_transaction_) claims_[id].lost_rows = true;
  for (const ClaimId id : committing_) claims_[id].lost_rows = true;
  committing_.clear();
  // Any of these that is still undecided stays so, unless its portal is seen to run.
  in_transaction_.clear();
}

// It may have been the Execute of any open portal, and the recorder did not see which.
void Claims::note_unknown_message() {
  for (const ClaimId id : in_transaction_) {
    Claim& parse = claims_[claims_[id].other];
    if (claims_[id].kind == Kind::kBind && parse.kind == Kind::kParse) parse.kind = Kind::kUnknown;
  }
  note_gap();
}

// Its portals are gone, so one that has not run never will.
void Claims::end_transaction() {
  for (const ClaimId id : in_transaction_) {
    Claim& claim = claims_[id];
    if (claim.kind == Kind::kBind && claim.epoch == epoch_) claim.kind = Kind::kMessage;
    committing_.push_back(id);
  }
  in_transaction_.clear();
}

void Claims::end_session() {
  end_transaction();
  committing_.clear();
  for (const ClaimId id : parses_) {
    Claim& claim = claims_[id];
    if (claim.kind == Kind::kParse && claim.epoch == epoch_) claim.kind = Kind::kMessage;
  }
  parses_.clear();
}

}  // namespace waitlab
