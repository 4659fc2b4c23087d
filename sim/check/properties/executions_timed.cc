// An execution that the exact rule calls whole covers exactly its own waits, and has failed just if
// it did. Where the trace is whole, each execution is listed once, and is whole.
#include "sim/check/evidence.h"
#include "sim/check/exact_limits.h"

namespace waitlab::sim {
namespace {

struct Timing {
  int64_t waited_ns = 0;
  bool is_listed = false;
};

// std::ranges::equal_range, which clang 14 cannot compile.
template <typename Item, typename Key>
std::span<const Item> those_with(const std::vector<Item>& sorted, Key key, Key Item::*field) {
  return {std::ranges::lower_bound(sorted, key, {}, field),
          std::ranges::upper_bound(sorted, key, {}, field)};
}

Verdict check_backend(const JudgedTrace& trace, size_t index, const SlotTruth& truth) {
  const Judge& judge = trace.judge;
  const Recording::Backend& backend = judge.recording().backends[index];
  const BackendTrace& rows = judge.trace().backends[index];
  const std::vector<Request>& requests = judge.requests().of_slot(backend.slot);
  if (truth.was_disturbed)
    return Verdict::unchecked("tracing began or ended in the middle of a session");
  if (may_have_unlisted_statements(requests))
    return Verdict::unchecked("a session has prepared over 256 statements");
  std::vector<Timing> timings(requests.size());
  bool has_unknown = false;
  for (const Charge& charge : those_with(trace.exact->charges, index, &Charge::backend)) {
    has_unknown |= charge.judgement == Judgement::kUnknown;
    const Request* owner = judge.requests().find(judge.truth(index, charge.row).owner);
    if (owner != nullptr) timings[owner - requests.data()].waited_ns += rows.rows[charge.row].value;
  }
  if (backend.is_whole && has_unknown) return Verdict::unchecked("some waits have no answer");

  for (const Execution& it : those_with(trace.executions, rows.pid, &Execution::pid)) {
    if (!backend.is_whole && !it.whole) continue;
    if (!it.whole && may_have_unlisted_portals(requests))
      return Verdict::unchecked("a transaction has bound over 64 portals");
    const Cause* opener =
        judge.opener({.bucket = Bucket::kStatement, .pid = it.pid, .seq = it.seq});
    const Request* owner =
        opener ? judge.requests().find(judge.requests().resolve(opener->label.owner)) : nullptr;
    Timing* timing = owner != nullptr ? &timings[owner - requests.data()] : nullptr;
    if (owner == nullptr || std::exchange(timing->is_listed, true) || !owner->is_execution ||
        !it.whole || it.failed != owner->failed ||
        it.elapsed_ns - it.uncovered_ns != timing->waited_ns ||
        it.uncovered_ns < (truth.clock_lied ? 0 : 1)) {
      return Verdict::violated("the exact rule misreports the execution at seq " +
                               std::to_string(it.seq));
    }
  }
  for (size_t i = 0; backend.is_whole && i < requests.size(); ++i) {
    if (requests[i].is_execution && requests[i].begun_after < backend.until &&
        !timings[i].is_listed) {
      if (may_have_unlisted_portals(requests))
        return Verdict::unchecked("a transaction has bound over 64 portals");
      return Verdict::violated("the exact rule leaves out an execution");
    }
  }
  return Verdict::held();
}

Verdict check_executions_timed(const Evidence& evidence, const JudgedTrace& trace) {
  if (evidence.traits.clock_resolution_ns > 1) return Verdict::unchecked("the clock is coarse");
  Verdict verdict = Verdict::nothing_to_check("no client was traced");
  const std::vector<Recording::Backend>& backends = trace.judge.recording().backends;
  for (size_t index = 0; index < backends.size(); ++index) {
    // A worker's waits are no part of its leader's time.
    const uint32_t slot = backends[index].slot;
    if (slot >= evidence.scenario.actors.size() || backends[index].causes.empty()) continue;
    verdict.merge(check_backend(trace, index, evidence.slots[slot]));
  }
  return verdict;
}

}  // namespace

Property executions_timed() {
  return {"executions-timed", [](const Evidence& evidence) {
            return evidence.each_trace(/*needs_exact_rule=*/true, [&](auto& it) {
              return check_executions_timed(evidence, it);
            });
          }};
}

}  // namespace waitlab::sim
