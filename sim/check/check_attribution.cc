#include "sim/check/check_attribution.h"

#include <algorithm>

#include "hooks/attribute/exact_rule.h"

namespace waitlab::sim {
namespace {

// What the trace must hold for the exact rule to owe an answer, worked out from the server's log.
class Retention {
 public:
  Retention(const Run& run, const Judge& judge, Cut cut)
      : history_(run.history), judge_(judge), extents_(run.history.requests.size()) {
    for (size_t backend = 0; backend < judge.trace().backends.size(); ++backend) {
      lost_.push_back(lost_ticks(backend, cut));
    }
    for (const std::vector<Call>& calls : history_.calls) measure_transactions(calls);
  }

  [[nodiscard]] bool owes_answer(const Charge& charge) const {
    const Call& cause = *judge_.cause(charge.backend, charge.row);
    if (cause.label.owner < kFirstRequest) return !is_lost(charge.backend, cause.when);
    if (cause.in_worker && !lost_[charge.backend].empty()) return false;
    const OwnerId owner = history_.resolve(cause.label.owner);
    const Request& request = history_.requests[owner];
    const size_t backend = backend_in_slot(request.slot, charge.backend);
    Interval needed = extents_[owner];
    // Only the session's end shows that a statement will never run.
    if (request.message->verb == Verb::kParse) needed.returned = kNeverTick;
    return backend != lost_.size() && !is_lost(backend, needed) &&
           !is_lost(backend, extents_[cause.label.owner]);
  }

 private:
  // The stretches of a backend's life whose records are not in the trace.
  [[nodiscard]] std::vector<Interval> lost_ticks(size_t backend, Cut cut) const {
    const std::vector<Row>& rows = judge_.trace().backends[backend].rows;
    if (rows.empty() || judge_.cause(backend, 0) == nullptr) return {{0, kNeverTick}};
    const auto ticks = [&](size_t row) { return judge_.cause(backend, row)->when; };
    std::vector<Interval> lost;
    // A whole ring starts with the transaction of a backend's start-up, or with a worker's start.
    const bool from_start = rows[0].kind == RecordKind::kWorkerStart ||
                            (rows[0].kind == RecordKind::kTxnCommit &&
                             judge_.cause(backend, 0)->label.activity != Activity::kInterrupt &&
                             judge_.cause(backend, 0)->label.owner == kBackground);
    if (!from_start) lost.push_back({0, ticks(0).returned});
    if (cut.backend == backend && cut.begin < cut.end) {
      lost.push_back({ticks(cut.begin).began,
                      cut.end == rows.size() ? kNeverTick : ticks(cut.end - 1).returned});
    }
    return lost;
  }

  // A transaction runs from its first message to the first reply or ClientRead after its end.
  void measure_transactions(const std::vector<Call>& calls) {
    std::vector<OwnerId> members;
    Tick began = 0;
    for (const Call& call : calls) {
      if (call.in_worker) continue;
      if (members.empty()) began = call.when.began;
      if (call.label.owner >= kFirstRequest && extents_[call.label.owner].began == kNeverTick) {
        extents_[call.label.owner].began = began;
        members.push_back(call.label.owner);
      }
      const char reply = call.kind == CallKind::kObserve ? call.signal.reply : '\0';
      const bool is_over = call.transaction == WAITLAB_NO_TRANSACTION &&
                           (reply == 'Z' || reply == 'C' || reply == 'I' || reply == '3');
      if (!is_over) continue;
      for (const OwnerId member : members) extents_[member].returned = call.when.returned;
      members.clear();
    }
  }

  [[nodiscard]] size_t backend_in_slot(uint32_t slot, size_t likely) const {
    const Call* first = history_.calls[slot].data();
    const auto is_in_slot = [&](size_t backend) {
      return judge_.trace().backends[backend].pid == static_cast<int32_t>(first->argument);
    };
    if (is_in_slot(likely)) return likely;
    size_t backend = 0;
    while (backend < lost_.size() && !is_in_slot(backend)) ++backend;
    return backend;
  }

  [[nodiscard]] bool is_lost(size_t backend, Interval ticks) const {
    return std::any_of(lost_[backend].begin(), lost_[backend].end(),
                       [&](Interval lost) { return lost.overlaps(ticks); });
  }

  const History& history_;
  const Judge& judge_;
  std::vector<std::vector<Interval>> lost_;
  std::vector<Interval> extents_;  // Of the transaction that each request was handled in.
};

std::string wait_text(const Judge& judge, const Charge& charge) {
  const BackendTrace& backend = judge.trace().backends[charge.backend];
  const Row& wait = backend.rows[charge.row];
  return judge.trace().names[wait.name].label() + " (pid " + std::to_string(backend.pid) +
         ", seq " + std::to_string(wait.seq) + ")";
}

// Since a charge carries its whole wait, this also says that time is conserved.
void check_charged_once(const Judge& judge, Cut cut, const NamedRule& rule, const Verdict& verdict,
                        Findings& findings) {
  auto charge = verdict.charges.begin();
  bool matches = true;
  for (size_t backend = 0; backend < judge.trace().backends.size(); ++backend) {
    const std::vector<Row>& rows = judge.trace().backends[backend].rows;
    for (size_t row = 0; row < rows.size() && matches; ++row) {
      const bool is_cut = backend == cut.backend && row >= cut.begin && row < cut.end;
      if (is_cut || !rows[row].is_wait() || judge.cause(backend, row) == nullptr) continue;
      matches = charge != verdict.charges.end() && charge->backend == backend && charge->row == row;
      if (matches) ++charge;
    }
  }
  if (matches && charge == verdict.charges.end()) return;
  findings.violate(Invariant::kChargedOnce, "the " + rule.name + " rule skips or repeats a wait");
}

// By owner, over the uncut trace. A worker's waits are no part of its leader's time.
std::vector<int64_t> true_wait_times_ns(const Run& run, const Judge& judge) {
  std::vector<int64_t> waited_ns(run.history.requests.size());
  for (size_t backend = 0; backend < judge.trace().backends.size(); ++backend) {
    const std::vector<Row>& rows = judge.trace().backends[backend].rows;
    for (size_t row = 0; row < rows.size(); ++row) {
      const Call* cause = judge.cause(backend, row);
      if (!rows[row].is_wait() || cause == nullptr || cause->in_worker) continue;
      waited_ns[judge.truth(backend, row).owner] += rows[row].value;
    }
  }
  return waited_ns;
}

// An execution that is called whole covers exactly its own waits. Unless the trace was cut, each is
// listed once, and is whole.
void check_executions(const Run& run, const Judge& judge, bool was_cut,
                      const std::vector<Execution>& executions, Findings& findings) {
  const std::vector<Request>& requests = run.history.requests;
  const std::vector<int64_t> waited_ns = true_wait_times_ns(run, judge);
  std::vector<bool> listed(requests.size());
  for (const Execution& execution : executions) {
    if (was_cut && !execution.whole) continue;
    const Call* opener =
        judge.opener({.bucket = Bucket::kStatement, .pid = execution.pid, .seq = execution.seq});
    const OwnerId owner =
        opener == nullptr ? kBackground : run.history.resolve(opener->label.owner);
    if (listed[owner] || !requests[owner].is_execution || !execution.whole ||
        execution.uncovered_ns <= 0 ||
        execution.elapsed_ns - execution.uncovered_ns != waited_ns[owner] ||
        execution.failed != requests[owner].failed) {
      return findings.violate(
          Invariant::kExecutionsTimed,
          "the exact rule misreports the execution at seq " + std::to_string(execution.seq));
    }
    listed[owner] = true;
  }
  for (OwnerId owner = kFirstRequest; !was_cut && owner < requests.size(); ++owner) {
    if (requests[owner].is_execution && !listed[owner]) {
      findings.violate(Invariant::kExecutionsTimed, "the exact rule leaves out an execution");
    }
  }
}

bool traced_throughout(const Run& run, const Judge& judge) {
  for (const TraceVisit& visit : run.history.trace_reads) {
    const std::vector<Call>& calls = run.history.calls[visit.slot];
    const auto serves = [](const Call& call) { return call.label.owner >= kFirstRequest; };
    if (visit.is_final && (visit.result != WAITLAB_OK || visit.read.lost_count != 0) &&
        std::any_of(calls.begin(), calls.end(), serves)) {
      return false;
    }
  }
  for (const std::vector<Call>& calls : run.history.calls) {
    for (const Call& call : calls) {
      if (call.refused_memory ||
          (call.kind == CallKind::kSetLevel && call.label.owner != kBackground)) {
        return false;
      }
    }
  }
  return !judge.trace().backends.empty();
}

size_t after_boundary(const std::vector<Row>& rows, size_t from) {
  while (from < rows.size() && !is_boundary(rows[from++].kind)) continue;
  return from;
}

}  // namespace

Cut draw_cut(const Trace& trace, Choices& choices) {
  if (trace.backends.empty()) return {};
  const size_t backend = choices.below(static_cast<uint32_t>(trace.backends.size()));
  const auto size = static_cast<uint32_t>(trace.backends[backend].rows.size());
  const uint32_t at = choices.below(size + 1);
  switch (choices.below(6)) {
    case 0: return {backend, 0, at};
    case 1: return {backend, at, size};
    case 2:
    case 3: {
      // Whole messages, which leave no fragment behind to show what they were.
      const std::vector<Row>& rows = trace.backends[backend].rows;
      const size_t begin = after_boundary(rows, at);
      const size_t end = after_boundary(rows, begin);
      return {backend, begin, choices.chance(1, 2) ? after_boundary(rows, end) : end};
    }
    default: return {backend, at, std::min(size, at + choices.between(1, 12))};
  }
}

void check_attribution(const Run& run, const Judge& judge, Cut cut, Findings& findings) {
  std::optional<Trace> shortened;
  if (cut.begin < cut.end) {
    std::vector<Row>& rows = shortened.emplace(judge.trace()).backends[cut.backend].rows;
    rows.erase(rows.begin() + static_cast<ptrdiff_t>(cut.begin),
               rows.begin() + static_cast<ptrdiff_t>(cut.end));
  }
  const Trace& seen = shortened ? *shortened : judge.trace();
  const NamedRule reference = reference_rule();
  const Verdict coarse = judge.judge(reference, seen);
  check_charged_once(judge, cut, reference, coarse, findings);
  findings.reach(Probe::kReferenceWrong, coarse.wrong_ns != 0);
  if ((run.features & WAITLAB_HAS_SCOPES) == 0) return;

  std::vector<Execution> executions;
  NamedRule exact = exact_rule();
  exact.rule = [&](const Trace& trace, ChargeSink& sink) {
    executions = attribute_by_exact_rule(trace, sink);
  };
  const Verdict verdict = judge.judge(exact, seen);
  check_charged_once(judge, cut, exact, verdict, findings);
  std::optional<Retention> retention;
  for (const Charge& charge : verdict.charges) {
    const Activity activity = judge.cause(charge.backend, charge.row)->label.activity;
    findings.reach(Probe::kWorkerWaited, activity == Activity::kWorker);
    findings.reach(Probe::kPortalShutDownLate, activity == Activity::kPortalCleanup);
    if (charge.judgement == Judgement::kRight) continue;
    if (charge.judgement == Judgement::kWrong) {
      return findings.violate(Invariant::kExactNeverWrong,
                              "the exact rule misattributes " + wait_text(judge, charge));
    }
    if (!retention) retention.emplace(run, judge, cut);
    if (retention->owes_answer(charge)) {
      return findings.violate(Invariant::kExactNeverAbstains,
                              "the exact rule has no answer for " + wait_text(judge, charge));
    }
  }
  if ((shortened || verdict.unknown_ns == 0) && traced_throughout(run, judge)) {
    check_executions(run, judge, shortened.has_value(), executions, findings);
  }
}

}  // namespace waitlab::sim
