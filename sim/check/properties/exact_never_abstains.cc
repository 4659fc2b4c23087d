// The exact rule answers for every transaction that is wholly in the trace, with its Parses.
#include "sim/check/evidence.h"
#include "sim/check/exact_limits.h"

namespace waitlab::sim {
namespace {

bool is_lost(const Recording::Backend& backend, Interval ticks) {
  return backend.causes.empty() ||
         std::ranges::any_of(backend.lost, [&](Interval it) { return it.overlaps(ticks); });
}

bool owes_answer(const Judge& judge, const Charge& charge) {
  const std::vector<Recording::Backend>& backends = judge.recording().backends;
  const Cause& cause = *judge.cause(charge.backend, charge.row);
  if (!cause.label.owner.is_request()) return !is_lost(backends[charge.backend], cause.when);
  if (cause.in_worker && !backends[charge.backend].lost.empty()) return false;

  const Request* part = judge.requests().find(cause.label.owner);
  const Request* whole = judge.requests().find(judge.requests().resolve(cause.label.owner));
  const auto served =
      std::ranges::find(backends, cause.label.owner.slot, &Recording::Backend::slot);
  if (part == nullptr || whole == nullptr || served == backends.end()) return false;
  Interval needed = whole->transaction;
  // Only the session's end shows that a statement will never run.
  if (is<message::Parse>(*whole->message)) needed.returned = kNeverTick;
  return !is_lost(*served, needed) && !is_lost(*served, part->transaction);
}

// A failed Bind executes nothing, but the answer must still say which statement it was for.
bool is_unanswered(const Judge& judge, const Charge& charge) {
  if (charge.judgement == Judgement::kUnknown) return true;
  if (charge.account.bucket != Bucket::kMessage || charge.account.query_id) return false;
  const Request* owner = judge.requests().find(judge.truth(charge.backend, charge.row).owner);
  return owner != nullptr && owner->failed;
}

Verdict check_exact_never_abstains(const Evidence& evidence, const JudgedTrace& trace) {
  Verdict verdict = Verdict::held();
  for (const Charge& charge : trace.exact->charges) {
    if (!is_unanswered(trace.judge, charge) || !owes_answer(trace.judge, charge)) continue;
    const Cause& cause = *trace.judge.cause(charge.backend, charge.row);
    if (const char* limit = limit_of_exact_rule(trace.judge, charge)) {
      verdict.merge(Verdict::unchecked(limit));
      continue;
    }
    const uint32_t slot = trace.judge.recording().backends[charge.backend].slot;
    // The rule tells a leader's ring from a later one by the time of the worker's start.
    const bool needs_clock = cause.in_worker && (evidence.slots[slot].clock_lied ||
                                                 evidence.slots[cause.label.owner.slot].clock_lied);
    verdict.merge(needs_clock ? Verdict::unchecked("a worker's clock and its leader's disagree")
                              : Verdict::violated("the exact rule has no answer for " +
                                                  trace.judge.wait_text(charge)));
  }
  return verdict;
}

}  // namespace

Property exact_never_abstains() {
  return {"exact-never-abstains", [](const Evidence& evidence) {
            return evidence.each_trace(/*needs_exact_rule=*/true, [&](auto& it) {
              return check_exact_never_abstains(evidence, it);
            });
          }};
}

}  // namespace waitlab::sim
