#include "sim/search/mistakes.h"

namespace waitlab::sim {
namespace {

// What the truth, the rule's answer and the markers around the wait were.
struct Case {
  Label truth;  // With the phase that the backend was in, even if nothing came to be executed.
  const Request* owner = nullptr;  // Null for the background and the idle.
  const Cause* wait = nullptr;
  Bucket bucket = Bucket::kStatement;
  const Cause* opener = nullptr;
  const Request* opened_in =
      nullptr;                 // The message, or the simple statement, that wrote the opener.
  bool charged_ahead = false;  // The opener comes after the wait.
  RecordKind marker_before = RecordKind::kWait;  // The last at depth 0.
  bool is_client_wait = false;
  int64_t duration_ns = 0;
  RecordKind fence_before = RecordKind::kWait;
  RecordKind fence_after = RecordKind::kWait;
  bool owner_has_marker = false;  // Its owner had written a start marker by then.
};

bool is_fence_row(const Row& row) {
  return row.kind >= RecordKind::kTxnCommit && row.kind <= RecordKind::kIdleInTransaction &&
         row.depth == 0;
}

bool starts_statement(const Row& row) {
  return row.kind == RecordKind::kQueryStart || row.kind == RecordKind::kExecStart ||
         row.kind == RecordKind::kUtilityStart;
}

Case examine(const Judge& judge, const Charge& charge) {
  const Requests& requests = judge.requests();
  Case it = {.wait = judge.cause(charge.backend, charge.row), .bucket = charge.account.bucket};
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
  for (size_t row = 0; row < charge.row; ++row) {
    if (is_reference_marker(rows[row].kind) && rows[row].depth == 0)
      it.marker_before = rows[row].kind;
    if (is_fence_row(rows[row])) it.fence_before = rows[row].kind;
    it.owner_has_marker |=
        starts_statement(rows[row]) && judge.truth(charge.backend, row).owner == it.truth.owner;
  }
  for (size_t row = rows.size() - 1; row > charge.row; --row) {
    if (is_fence_row(rows[row])) it.fence_after = rows[row].kind;
  }
  return it;
}

bool opened_by_parse(const Case& it) {
  return it.opened_in != nullptr && is<message::Parse>(*it.opened_in->message);
}

struct Diagnosis {
  const char* name;
  const char* known;
  const char* summary;
  bool (*fits)(const Case&);
};

// The first that fits decides, so each may assume that none before it does.
constexpr Diagnosis kDiagnoses[] = {
    {"trace-begins-in-statement", "A11",
     "The trace begins after the marker that would name the owner.",
     [](const Case& it) { return it.bucket == Bucket::kUnattributed; }},
    {"parallel-workers", "A15", "A worker's waits stay in its own trace.",
     [](const Case& it) { return it.truth.activity == Activity::kWorker; }},
    {"exit-cleanup", "", "The abort at the end of a session is charged to a request.",
     [](const Case& it) { return it.wait->exiting; }},
    {"interrupt-before-sync", "A6",
     "An interrupt that is served before a late Sync is taken for the commit.",
     [](const Case& it) {
       return it.truth.owner == kBackground && it.fence_before == RecordKind::kIdleInTransaction &&
              it.fence_after == RecordKind::kTxnCommit && it.opener != nullptr && !it.charged_ahead;
     }},
    {"interrupt-while-idle", "",
     "An interrupt that is served between requests is charged to one of them.",
     [](const Case& it) { return it.truth.owner == kBackground; }},
    {"pause-after-parse", "",
     "No idle marker follows a QueryStart, so a pause after a Parse is charged to it.",
     [](const Case& it) {
       return it.owner == nullptr && it.marker_before == RecordKind::kQueryStart;
     }},
    {"open-portal-hides-idle", "A7", "No idle marker is written while a portal's executor is open.",
     [](const Case& it) {
       return it.owner == nullptr && it.marker_before == RecordKind::kExecStart;
     }},
    {"pause-after-planning", "",
     "A function that the planner ran leaves a statement open, so a pause after its Bind is "
     "charged.",
     [](const Case& it) { return it.owner == nullptr; }},
    {"deferred-trigger", "A8", "A deferred trigger's statement is taken for a top-level one.",
     [](const Case& it) {
       return it.opener != nullptr && it.opener->nesting == Nesting::kTrigger;
     }},
    {"trace-begins-in-utility", "A9",
     "A step of a utility command whose start is lost is taken for a statement.",
     [](const Case& it) { return it.opener != nullptr && it.opener->nesting == Nesting::kNested; }},
    {"late-portal-shutdown", "",
     "An executor that was left open is shut down during another's request.",
     [](const Case& it) { return it.truth.activity == Activity::kPortalCleanup; }},
    {"cleanup-after-commit", "A2",
     "Cleanup after a commit is taken for the next request's preparation.",
     [](const Case& it) {
       return it.truth.activity == Activity::kAfterCommit && it.charged_ahead;
     }},
    {"late-commit-fails", "A5",
     "A transaction that aborts after a pause is taken for a request with no statement.",
     [](const Case& it) {
       return it.truth.phase == Phase::kCommit && it.owner->is_execution &&
              it.bucket == Bucket::kNoStatement &&
              it.fence_before == RecordKind::kIdleInTransaction &&
              it.fence_after == RecordKind::kTxnAbort;
     }},
    {"commit-after-other-message", "",
     "The end of a transaction goes to whatever wrote the last marker, and not to its last "
     "execution.",
     [](const Case& it) { return it.truth.phase == Phase::kCommit && it.owner->is_execution; }},
    {"buffered-request-fails", "A3",
     "A request that fails before its first marker is charged to the one before.",
     [](const Case& it) {
       return !it.owner->is_execution && !it.owner_has_marker && it.opener != nullptr &&
              !it.charged_ahead && it.fence_before == RecordKind::kTxnCommit &&
              it.fence_after == RecordKind::kTxnAbort && it.marker_before == RecordKind::kTxnCommit;
     }},
    {"message-without-execution", "",
     "A Describe, or a Parse or Bind that is never executed, is charged to something else.",
     [](const Case& it) { return !it.owner->is_execution; }},
    {"no-fence-between-statements", "A1",
     "A wait before a statement's first marker goes to the one before it.",
     [](const Case& it) {
       return it.truth.phase <= Phase::kBind && it.opener != nullptr && !it.charged_ahead &&
              !it.owner_has_marker;
     }},
    {"pipelined-parse", "A4",
     "An execution is joined to the latest Parse, which is another statement's.", opened_by_parse},
    {"portal-runs-out-of-turn", "",
     "Running a bound SELECT or resuming a portal writes no marker, so its waits go elsewhere.",
     [](const Case& it) { return it.truth.phase == Phase::kExecute; }},
    {"bind-apart-from-execute", "",
     "A Bind's waits go elsewhere when its Execute does not follow it directly.",
     [](const Case& it) { return it.truth.phase == Phase::kBind; }},
};

// Whether the case shows its cause in the form that a person would expect to be shown.
bool is_typical(const Case& it, std::string_view known) {
  const Phase phase = it.truth.phase;
  if (it.truth.activity == Activity::kAbort || it.duration_ns == 0) return false;
  // The Parse that takes the blame was sent ahead of the Bind, and not after it.
  if (known == "A4" && it.opener->label.owner.number > it.truth.owner.number) return false;
  if (known == "A4" || known == "A8" || known == "A9" || known == "A11" || known == "A15") {
    return !it.is_client_wait && phase >= Phase::kExecute &&
           (phase == Phase::kExecute || known == "A8");
  }
  if (known == "A7") return it.opened_in != nullptr && it.opened_in->is_execution;
  if (it.truth.activity == Activity::kPortalCleanup) return it.owner->is_execution;
  return it.owner == nullptr || it.owner->is_execution || phase == Phase::kParse ||
         phase == Phase::kBind;
}

}  // namespace

Mistake classify(const Judge& judge, const Charge& charge) {
  const Case it = examine(judge, charge);
  for (const Diagnosis& cause : kDiagnoses) {
    if (cause.fits(it))
      return {cause.name, cause.known, cause.summary, is_typical(it, cause.known)};
  }
  return {"misplaced-" + std::string(phase_name(it.truth.phase)), "",
          "A wait in this phase is charged to another owner."};
}

}  // namespace waitlab::sim
