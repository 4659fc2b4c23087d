#include "hooks/attribute/claims.h"

#include <algorithm>

namespace waitlab {
namespace {

using Kind = Claim::Kind;

// The first four claims are the kinds that need no marker.
constexpr ClaimId fixed_claim(Kind kind) { return static_cast<ClaimId>(kind); }
constexpr ClaimId kUnknownClaim = fixed_claim(Kind::kUnknown);

}  // namespace

Claims::Claims(const BackendTrace& backend) : rows_(backend.rows), of_rows_(backend.rows.size()) {
  for (const Kind kind :
       {Kind::kUnknown, Kind::kBackground, Kind::kIdle, Kind::kIdleInTransaction}) {
    add(kind, 0, false);
  }
  for (size_t index = 0; index < rows_.size(); ++index) {
    if (index != 0 && rows_[index].seq - 1 != rows_[index - 1].seq) note_gap();
    scan(index);
  }
  // Whatever is still open when the trace ends has rows to come.
  note_gap();
}

Claims::OfRow Claims::of_row(size_t index) const {
  OfRow of_row = of_rows_[index];
  if (claims_[of_row.claim].kind == Kind::kFirstExecution)
    of_row.claim = claims_[of_row.claim].other;
  return of_row;
}

size_t Claims::find_row(int64_t seq) const {
  if (rows_.empty() || seq < rows_[0].seq) return rows_.size();
  // Where nothing was lost, the seq says where the row is.
  const uint64_t offset = static_cast<uint64_t>(seq) - static_cast<uint64_t>(rows_[0].seq);
  if (offset < rows_.size() && rows_[offset].seq == seq) return offset;
  const auto found = std::partition_point(rows_.begin(), rows_.end(),
                                          [&](const Row& row) { return row.seq < seq; });
  return found != rows_.end() && found->seq == seq ? found - rows_.begin() : rows_.size();
}

void Claims::scan(size_t index) {
  const Row& row = rows_[index];
  if (is_boundary(row.kind)) return scan_boundary(index);
  OfRow& of_row = of_rows_[index];
  if (row.scope >= Scope::kBackground && row.scope <= Scope::kIdleInTransaction)
    saw_message_start_ = true;
  switch (row.scope) {
    case Scope::kNone:
    case Scope::kUnknown: break;
    case Scope::kBackground: of_row = {fixed_claim(Kind::kBackground)}; break;
    case Scope::kIdle: of_row = {fixed_claim(Kind::kIdle)}; break;
    case Scope::kIdleInTransaction: of_row = {fixed_claim(Kind::kIdleInTransaction)}; break;
    case Scope::kParse:
    case Scope::kPlan:
    case Scope::kCommit: provisional_rows_.push_back(index); break;
    case Scope::kMessage: of_row = {message_of(index)}; break;
    case Scope::kWorker: of_row = {linked(index, Kind::kWorker), Phase::kExecute}; break;
    case Scope::kExecute:
      of_row = {execution_of(index), Phase::kExecute};
      // A simple Query's statement starts to execute, and what led up to that is its own.
      if (row.link == row.seq && !row.is_wait()) {
        claims_[of_row.claim].query_id = row.value;
        settle(of_row.claim, Phase::kParse, Phase::kBind, Phase::kCommit);
      }
  }
  const bool ends_transaction =
      row.kind == RecordKind::kTxnCommit || row.kind == RecordKind::kTxnAbort;
  if (ends_transaction && row.depth == 0) end_transaction();
}

void Claims::scan_boundary(size_t index) {
  const Row& row = rows_[index];
  OfRow of_row;
  if (row.kind == RecordKind::kParseComplete && row.scope == Scope::kParse) {
    of_row = {add(Kind::kParse, row.seq, true), Phase::kParse};
  } else if (row.kind == RecordKind::kBindComplete && row.scope == Scope::kPlan) {
    const ClaimId parse = row.link < row.seq ? linked(index, Kind::kParse) : kUnknownClaim;
    of_row = {add(Kind::kBind, row.seq, true), Phase::kBind};
    claims_[of_row.claim].other = parse;
    in_transaction_.push_back(of_row.claim);
  } else if (row.scope == Scope::kExecute || row.scope == Scope::kCommit) {
    const bool executing = row.scope == Scope::kExecute;
    of_row = {execution_of(index), executing ? Phase::kExecute : Phase::kCommit};
    Claim& execution = claims_[of_row.claim];
    if (executing) execution.query_id = row.value;
    execution.ended = true;
    execution.failed = execution.failed || (executing && row.kind == RecordKind::kErrorResponse);
  } else if (row.scope == Scope::kMessage) {
    of_row = {message_of(index)};
    // A Bind that fails executes nothing, but its error says which statement it was for.
    if (row.link == row.seq && row.value != 0) claims_[of_row.claim].query_id = row.value;
  } else {
    note_unknown_message();
  }
  of_rows_[index] = of_row;
  committing_.clear();
  const bool is_execution = claims_[of_row.claim].kind == Kind::kExecution;
  settle(of_row.claim, of_row.phase, of_row.phase, is_execution ? Phase::kCommit : of_row.phase);
  saw_message_start_ = true;
  if (row.kind == RecordKind::kSessionEnd) end_session();
}

ClaimId Claims::add(Kind kind, int64_t seq, bool has_anchor) {
  claims_.push_back({.kind = kind, .has_anchor = has_anchor, .epoch = epoch_, .seq = seq});
  return static_cast<ClaimId>(claims_.size() - 1);
}

// The claim of the marker that this row links to, which may be the row itself or be lost.
ClaimId Claims::linked(size_t index, Kind kind_if_new) {
  const Row& row = rows_[index];
  if (row.link == kNoLink || row.link > row.seq) return kUnknownClaim;
  if (row.link == row.seq) return add(kind_if_new, row.seq, true);
  if (const size_t anchor = find_row(row.link); anchor != rows_.size()) {
    const ClaimId claim = of_rows_[anchor].claim;
    return claims_[claim].has_anchor && claims_[claim].seq == row.link ? claim : kUnknownClaim;
  }
  const auto [entry, is_new] = lost_anchors_.try_emplace(row.link);
  if (is_new) entry->second = add(kind_if_new, row.link, false);
  return entry->second;
}

ClaimId Claims::execution_of(size_t index) {
  const size_t known_count = claims_.size();
  const ClaimId id = linked(index, Kind::kExecution);
  Claim& claim = claims_[id];
  if (id >= known_count) {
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

ClaimId Claims::message_of(size_t index) {
  const ClaimId id = linked(index, Kind::kMessage);
  // A portal is being shut down, and the recorder saw that it never ran.
  if (claims_[id].kind == Kind::kBind) claims_[id].kind = Kind::kMessage;
  return claims_[id].kind == Kind::kMessage ? id : kUnknownClaim;
}

void Claims::settle(ClaimId claim, Phase before_analysis, Phase after_analysis, Phase committing) {
  if (!saw_message_start_) claims_[claim].lost_rows = true;
  for (const size_t index : provisional_rows_) {
    const Scope scope = rows_[index].scope;
    of_rows_[index] = {claim, scope == Scope::kParse  ? before_analysis
                              : scope == Scope::kPlan ? after_analysis
                                                      : committing};
  }
  provisional_rows_.clear();
}

void Claims::note_gap() {
  ++epoch_;
  saw_message_start_ = false;
  provisional_rows_.clear();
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
  for (; first_of_session_ < claims_.size(); ++first_of_session_) {
    Claim& claim = claims_[first_of_session_];
    if (claim.kind == Kind::kParse && claim.epoch == epoch_) claim.kind = Kind::kMessage;
  }
}

}  // namespace waitlab
