#include "sim/check/judge.h"

#include <algorithm>

#include "hooks/attribute/exact_rule.h"
#include "hooks/attribute/reference_rule.h"
#include "sim/server/backend.h"

namespace waitlab::sim {
namespace {

// Transaction and idle markers are no message's own: nearly every failure writes a TxnAbort.
bool writes_statement_marker(const Call& call) {
  const waitlab_signal& signal = call.signal;
  if (call.kind != CallKind::kObserve) return false;
  return signal.kind == WAITLAB_ANALYZED ||
         (signal.kind == WAITLAB_ENTER &&
          (signal.frame == WAITLAB_EXECUTOR_START || signal.frame == WAITLAB_UTILITY));
}

bool wrote(const Call& call, const Row& row) {
  return (call.kind == CallKind::kEndWait) == row.is_wait() && call.read_clock &&
         (call.first_clock_ns == row.timestamp_ns || call.last_clock_ns == row.timestamp_ns);
}

template <typename Accept>
class CallbackSink final : public ChargeSink {
 public:
  explicit CallbackSink(Accept accept) : accept_(accept) {}
  void charge(const BackendTrace& backend, const Row& wait, const Account& account) override {
    accept_(backend, wait, account);
  }

 private:
  Accept accept_;
};

}  // namespace

NamedRule reference_rule() {
  return {"reference", Standard::kReference, attribute_by_reference_rule};
}

NamedRule exact_rule() { return {"exact", Standard::kExact, attribute_by_exact_rule}; }

Judge::Judge(const Scenario& scenario, const Run& run)
    : scenario_(scenario), history_(run.history), wrote_marker_(run.history.requests.size()) {
  for (const Deviation& deviation : run.schedule)
    can_judge_ &= deviation.decision < Decision::kStall;
  std::vector<const TraceVisit*> finals;
  for (const TraceVisit& visit : history_.trace_reads) {
    if (visit.is_final && visit.result == WAITLAB_OK) finals.push_back(&visit);
  }
  std::stable_sort(finals.begin(), finals.end(), [](const TraceVisit* a, const TraceVisit* b) {
    return a->read.owner_pid < b->read.owner_pid;
  });
  RowMaker row_maker(scenario.events, trace_.names);
  for (const TraceVisit* visit : finals) {
    // A worker that traced nothing leaves its predecessor's ring to be read again.
    if (trace_.backends.empty() || trace_.backends.back().pid != visit->read.owner_pid) {
      add_backend(*visit, row_maker);
    }
  }
  for (const std::vector<Call>& calls : history_.calls) {
    for (const Call& call : calls) {
      if (writes_statement_marker(call)) wrote_marker_[history_.resolve(call.label.owner)] = true;
    }
  }
}

void Judge::add_backend(const TraceVisit& visit, RowMaker& row_maker) {
  BackendTrace& backend = trace_.backends.emplace_back();
  backend.pid = visit.read.owner_pid;
  backend.rows.reserve(visit.records.size());
  for (const waitlab_record& record : visit.records) {
    backend.rows.push_back(row_maker.row_of(record));
  }

  std::vector<const Call*>& causes = causes_.emplace_back();
  if (visit.slot < scenario_.actors.size() && !scenario_.actors[visit.slot].is_client) return;
  const std::vector<Call>& calls = history_.calls[visit.slot];
  auto call = std::find_if(calls.begin(), calls.end(), [&](const Call& it) {
    return it.kind == CallKind::kStartProcess && static_cast<int32_t>(it.argument) == backend.pid;
  });
  causes.reserve(backend.rows.size());
  for (const Row& row : backend.rows) {
    call = std::find_if(call, calls.end(), [&](const Call& it) { return wrote(it, row); });
    if (call == calls.end()) {
      can_judge_ = false;
      return causes.clear();
    }
    causes.push_back(&*call);
  }
}

Label Judge::truth(size_t backend, size_t row) const {
  Label label = cause(backend, row)->label;
  label.owner = history_.resolve(label.owner);
  if (!history_.requests[label.owner].is_execution) label.phase = Phase::kNone;
  return label;
}

size_t Judge::backend_of(int32_t pid) const {
  return std::partition_point(trace_.backends.begin(), trace_.backends.end(),
                              [&](const BackendTrace& backend) { return backend.pid < pid; }) -
         trace_.backends.begin();
}

size_t Judge::row_of(size_t backend, int64_t seq) const {
  const std::vector<Row>& rows = trace_.backends[backend].rows;
  return std::partition_point(rows.begin(), rows.end(),
                              [&](const Row& row) { return row.seq < seq; }) -
         rows.begin();
}

const Call* Judge::opener(const Account& account) const {
  const size_t backend = backend_of(account.pid);
  if (account.bucket != Bucket::kStatement && account.bucket != Bucket::kMessage) return nullptr;
  if (backend == trace_.backends.size() || trace_.backends[backend].pid != account.pid)
    return nullptr;
  const std::vector<Row>& rows = trace_.backends[backend].rows;
  const size_t row = row_of(backend, account.seq);
  if (row < rows.size() && rows[row].seq == account.seq) return cause(backend, row);
  // The ring has overwritten it, so the first record that still links to it speaks for it.
  for (size_t later = row; later < rows.size(); ++later) {
    // A failed empty Parse links to the last execution, as a failed empty Query would.
    const bool is_doubtful =
        rows[later].kind == RecordKind::kErrorResponse && rows[later].scope == Scope::kCommit;
    if (rows[later].link == account.seq && !is_doubtful) return cause(backend, later);
  }
  return nullptr;
}

bool Judge::is_right_by_reference(const Account& account, Label truth) const {
  if (account.bucket == Bucket::kIdle) return truth.owner < kFirstRequest;
  if (account.bucket == Bucket::kNoStatement) {
    return truth.owner >= kFirstRequest && !wrote_marker_[truth.owner];
  }
  const Call* call = opener(account);
  return call != nullptr && call->nesting == Nesting::kTopLevel &&
         history_.resolve(call->label.owner) == truth.owner;
}

bool Judge::is_right_exactly(const Account& account, Label truth) const {
  if (account.bucket == Bucket::kBackground) return truth.owner == kBackground;
  if (account.bucket == Bucket::kIdle) return truth.owner == kIdle;
  if (account.bucket == Bucket::kIdleInTransaction) return truth.owner == kIdleInTransaction;
  const Call* call = opener(account);
  if (call == nullptr || truth.owner < kFirstRequest) return false;
  const Request& owner = history_.requests[truth.owner];
  if (history_.resolve(call->label.owner) != truth.owner || account.phase != truth.phase ||
      owner.is_execution != (account.bucket == Bucket::kStatement)) {
    return false;
  }
  return !account.query_id ||
         *account.query_id == query_id_of(scenario_, scenario_.statements[owner.statement]);
}

Verdict Judge::judge(const NamedRule& rule, const Trace& seen) const {
  Verdict verdict;
  verdict.charges.reserve(32);
  CallbackSink sink([&](const BackendTrace& of, const Row& wait, const Account& account) {
    const size_t backend = backend_of(of.pid);
    if (causes_[backend].empty()) return;
    const size_t row = row_of(backend, wait.seq);
    const Label label = truth(backend, row);
    const bool sounds_exact =
        account.phase >= Phase::kParse || account.bucket > Bucket::kNoStatement;
    const bool is_exact =
        rule.standard == Standard::kByAnswer ? sounds_exact : rule.standard == Standard::kExact;
    const bool is_right =
        is_exact ? is_right_exactly(account, label) : is_right_by_reference(account, label);
    const Judgement judgement = account.bucket == Bucket::kUnattributed ? Judgement::kUnknown
                                : is_right                              ? Judgement::kRight
                                                                        : Judgement::kWrong;
    if (judgement == Judgement::kWrong) verdict.wrong_ns += wait.value;
    if (judgement == Judgement::kUnknown) verdict.unknown_ns += wait.value;
    verdict.charges.push_back({backend, row, account, judgement});
  });
  rule.rule(seen, sink);
  std::stable_sort(verdict.charges.begin(), verdict.charges.end(),
                   [](const Charge& a, const Charge& b) {
                     return std::tie(a.backend, a.row) < std::tie(b.backend, b.row);
                   });
  return verdict;
}

}  // namespace waitlab::sim
