#include "sim/search/mistake_case.h"

namespace waitlab::sim {
namespace {

bool is_fence_row(const Row& row) {
  return row.kind >= RecordKind::kTxnCommit && row.kind <= RecordKind::kIdleInTransaction &&
         row.depth == 0;
}

bool starts_statement(const Row& row) {
  return row.kind == RecordKind::kQueryStart || row.kind == RecordKind::kExecStart ||
         row.kind == RecordKind::kUtilityStart;
}

bool is_in_failed_transaction(const History& history, uint32_t slot, const Cause& cause) {
  bool is_failed = false;
  history.each<Call>([&](const Call& call) {
    if (call.slot != slot || call.when.began != cause.when.began) return;
    is_failed = call.transaction == WAITLAB_FAILED_TRANSACTION;
  });
  return is_failed;
}

void look_at_last_marker(const Judge& judge, const History& history, const Charge& charge,
                         MistakeCase& it) {
  const std::vector<Row>& rows = judge.trace().backends[charge.backend].rows;
  const uint32_t slot = judge.recording().backends[charge.backend].slot;
  const std::span<const Row> before(rows.data(), charge.row);
  const bool is_before_analysis =
      rows[0].seq == int64_t(judge.scenario().settings.first_position) &&
      std::ranges::none_of(before, starts_statement);
  it.is_recorded_by_patch = !it.wait->exiting && (it.wait->in_worker || !is_before_analysis);
  size_t after = charge.row;
  while (after != 0 && !is_reference_marker(rows[after - 1].kind)) --after;
  if (after == 0) return;
  if (rows[after - 1].depth != 0)
    it.nested_marker_phase = judge.cause(charge.backend, after - 1)->label.phase;
  it.follows_unmarked_error =
      !is_fence_row(rows[after - 1]) && is_in_failed_transaction(history, slot, *it.wait) &&
      !is_in_failed_transaction(history, slot, *judge.cause(charge.backend, after - 1));
}

bool opened_by_parse(const MistakeCase& it) {
  return it.opened_in != nullptr && is<message::Parse>(*it.opened_in->message);
}

bool is_idle(const MistakeCase& it) {
  return it.truth.owner == kIdle || it.truth.owner == kIdleInTransaction;
}

// An execution of a portal or of a cursor, and not a statement of a Query.
bool is_portals(const MistakeCase& it) {
  return it.owner->is_execution && !is<message::Query>(*it.owner->message);
}

// The first that fits decides, so each may assume that none before it does. One with no name is no
// kind.
constexpr CataloguedKind kCatalogue[] = {
    {"trace-begins-in-statement", "A11",
     [](const MistakeCase& it) { return it.bucket == Bucket::kUnattributed; }},
    {"parallel-workers", "A15",
     [](const MistakeCase& it) { return it.truth.activity == Activity::kWorker; }},
    {"interrupt-before-sync", "A6",
     [](const MistakeCase& it) {
       return it.truth.owner == kBackground && it.fence_before == RecordKind::kIdleInTransaction &&
              it.fence_after == RecordKind::kTxnCommit && it.opener != nullptr && !it.charged_ahead;
     }},
    {"interrupt-while-idle", "",
     [](const MistakeCase& it) { return it.truth.activity == Activity::kInterrupt; }},
    {"broken-copy", "",
     [](const MistakeCase& it) {
       return it.truth.owner == kBackground && (it.fence_after == RecordKind::kTxnAbort ||
                                                it.marker_before == RecordKind::kUtilityEnd);
     }},
    {"error-under-savepoint", "",
     [](const MistakeCase& it) { return is_idle(it) && it.follows_unmarked_error; }},
    {"pause-after-parse", "",
     [](const MistakeCase& it) {
       return is_idle(it) && it.marker_before == RecordKind::kQueryStart;
     }},
    {"open-portal-hides-idle", "A7",
     [](const MistakeCase& it) {
       return is_idle(it) && it.marker_before == RecordKind::kExecStart;
     }},
    {"pause-after-planning", "",
     [](const MistakeCase& it) { return is_idle(it) && it.nested_marker_phase == Phase::kBind; }},
    {"pause-after-function", "",
     [](const MistakeCase& it) {
       return is_idle(it) && it.nested_marker_phase == Phase::kExecute;
     }},
    {nullptr, "", [](const MistakeCase& it) { return it.owner == nullptr; }},
    {"client-wait-before-marker", "",
     [](const MistakeCase& it) { return it.is_client_wait && it.bucket == Bucket::kIdle; }},
    {"deferred-trigger", "A8",
     [](const MistakeCase& it) {
       return it.opener != nullptr && it.opener->nesting == Nesting::kTrigger;
     }},
    {"trace-begins-in-utility", "A9",
     [](const MistakeCase& it) {
       return it.opener != nullptr && it.opener->nesting == Nesting::kNested;
     }},
    {"late-portal-shutdown", "",
     [](const MistakeCase& it) { return it.truth.activity == Activity::kPortalCleanup; }},
    {"cleanup-after-commit", "A2",
     [](const MistakeCase& it) {
       return it.truth.activity == Activity::kAfterCommit && it.charged_ahead;
     }},
    {"late-commit-fails", "A5",
     [](const MistakeCase& it) {
       return it.truth.phase == Phase::kCommit && it.owner->is_execution &&
              it.bucket == Bucket::kNoStatement &&
              it.fence_before == RecordKind::kIdleInTransaction &&
              it.fence_after == RecordKind::kTxnAbort;
     }},
    {"commit-after-other-message", "",
     [](const MistakeCase& it) {
       return it.truth.phase == Phase::kCommit && it.owner->is_execution;
     }},
    {"buffered-request-fails", "A3",
     [](const MistakeCase& it) {
       return !it.owner->is_execution && !it.owner_has_marker && it.opener != nullptr &&
              !it.charged_ahead && it.fence_before == RecordKind::kTxnCommit &&
              it.fence_after == RecordKind::kTxnAbort && it.marker_before == RecordKind::kTxnCommit;
     }},
    {"message-without-execution", "",
     [](const MistakeCase& it) { return !it.owner->is_execution; }},
    {"no-fence-between-statements", "A1",
     [](const MistakeCase& it) {
       return it.truth.phase <= Phase::kBind && it.opener != nullptr && !it.charged_ahead &&
              !it.owner_has_marker;
     }},
    {"pipelined-parse", "A4", opened_by_parse},
    {"portal-runs-out-of-turn", "",
     [](const MistakeCase& it) { return it.truth.phase == Phase::kExecute && is_portals(it); }},
    {"bind-apart-from-execute", "",
     [](const MistakeCase& it) { return it.truth.phase == Phase::kBind && is_portals(it); }},
};

}  // namespace

MistakeCase examine(const Judge& judge, const History& history, const Charge& charge) {
  const Requests& requests = judge.requests();
  MistakeCase it = {.wait = judge.cause(charge.backend, charge.row),
                    .bucket = charge.account.bucket};
  it.truth = it.wait->label;
  it.truth.owner = requests.resolve(it.truth.owner);
  it.owner = requests.find(it.truth.owner);
  it.opener = judge.opener(charge.account);
  if (it.opener != nullptr) {
    it.charged_ahead = it.wait->when.before(it.opener->when);
    it.opened_in = requests.find(it.opener->label.owner);
  }
  const std::vector<Row>& rows = judge.trace().backends[charge.backend].rows;
  it.duration_ns = rows[charge.row].value;
  it.is_client_wait = judge.trace().names[rows[charge.row].name].is_client_wait;
  const auto is_false_idle = [&](size_t row) {
    const Owner owner = judge.cause(charge.backend, row)->label.owner;
    return rows[row].kind >= RecordKind::kIdle && owner != kIdle && owner != kIdleInTransaction;
  };
  bool has_false_idle_after = false;
  for (size_t row = 0; row < charge.row; ++row) {
    if (is_reference_marker(rows[row].kind) && rows[row].depth == 0)
      it.marker_before = rows[row].kind;
    if (is_fence_row(rows[row])) {
      it.fence_before = rows[row].kind;
      it.is_beside_false_idle = is_false_idle(row);
    }
    it.owner_has_marker |=
        starts_statement(rows[row]) && judge.truth(charge.backend, row).owner == it.truth.owner;
  }
  for (size_t row = rows.size() - 1; row > charge.row; --row) {
    if (!is_fence_row(rows[row])) continue;
    it.fence_after = rows[row].kind;
    has_false_idle_after = is_false_idle(row);
  }
  it.is_beside_false_idle |= has_false_idle_after;
  look_at_last_marker(judge, history, charge, it);
  return it;
}

const CataloguedKind* catalogued_kind(const MistakeCase& it) {
  for (const CataloguedKind& kind : kCatalogue) {
    if (kind.fits(it)) return kind.name != nullptr ? &kind : nullptr;
  }
  return nullptr;
}

bool is_typical(const MistakeCase& it, std::string_view name, std::string_view known) {
  const Phase phase = it.truth.phase;
  if (it.truth.activity == Activity::kAbort || it.duration_ns == 0) return false;
  // The Parse that takes the blame was sent ahead of the Bind, and not after it.
  if (known == "A4" && it.opener->label.owner.number > it.truth.owner.number) return false;
  if (known == "A4" || known == "A8" || known == "A9" || known == "A11" || known == "A15") {
    return !it.is_client_wait && phase >= Phase::kExecute &&
           (phase == Phase::kExecute || known == "A8");
  }
  if (name == "client-wait-before-marker") return phase <= Phase::kBind && !it.owner_has_marker;
  if (name == "bind-apart-from-execute") return it.charged_ahead;
  if (known == "A7") return it.opened_in != nullptr && it.opened_in->is_execution;
  if (it.truth.activity == Activity::kPortalCleanup) return it.owner->is_execution;
  return it.owner == nullptr || it.owner->is_execution || phase == Phase::kParse ||
         phase == Phase::kBind;
}

}  // namespace waitlab::sim
