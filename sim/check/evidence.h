// What a property is given: one chapter of a history, sorted, and the truth so far.
#pragma once

#include "sim/check/judge.h"
#include "sim/check/property.h"
#include "sim/check/server_truth.h"
#include "sim/history/history.h"

namespace waitlab::sim {

struct Evidence {
  // Each of these three merges what `check` says of each item. It returns a Verdict, or else what
  // is wrong with the item as a string, which is empty if nothing is.

  // check(const Call&), on each start and end of a wait.
  template <typename Check>
  [[nodiscard]] Verdict each_timed_call(Check check) const {
    for (const Call* call : timed_calls) {
      const char* wrong = check(*call);
      if (*wrong == '\0') continue;
      const char* edge =
          is<call::StartWait>(call->what) ? "'s start of a wait " : "'s end of a wait ";
      return Verdict::violated(scenario.slot_name(call->slot) + edge + wrong);
    }
    return timed_calls.empty() ? Verdict::nothing_to_check("nobody waited") : Verdict::held();
  }

  // check(const Visit&, const What&), on each of that kind that returned.
  template <typename What, typename Check>
  [[nodiscard]] Verdict each_visit(const char* if_none, Check check) const {
    Verdict verdict = Verdict::nothing_to_check(if_none);
    for (const Visit* visit : visits) {
      const What* what = as<What>(visit->what);
      if (what != nullptr && visit->has_returned())
        verdict.merge(about(*visit, check(*visit, *what)));
    }
    return verdict;
  }

  // check(const RingRead&, const RingRead::Match& best), on each read that found a ring.
  template <typename Check>
  [[nodiscard]] Verdict each_ring_read(Check check) const {
    Verdict verdict = Verdict::nothing_to_check("no ring was read");
    for (const RingRead& read : ring_reads) {
      verdict.merge(read.best() == nullptr ? Verdict::unchecked("a read is of no known ring")
                                           : about(*read.visit, check(read, *read.best())));
    }
    return verdict;
  }

  // check(const JudgedTrace&), on each that has a client's wait.
  template <typename Check>
  [[nodiscard]] Verdict each_trace(bool needs_exact_rule, Check check) const {
    Verdict verdict = Verdict::nothing_to_check("no client's wait was traced");
    for (const JudgedTrace& trace : traces) {
      if (needs_exact_rule && !trace.exact)
        return Verdict::nothing_to_check("the subject writes no scopes");
      if (const char* why = trace.judge.recording().obstacle)
        verdict.merge(Verdict::unchecked(why));
      if (!trace.reference.charges.empty() || !trace.reference.has_each_wait_once)
        verdict.merge(check(trace));
    }
    return verdict;
  }

  // check(const std::vector<TraceRow>&), on each trace that a real server returned.
  template <typename Check>
  [[nodiscard]] Verdict each_trace_answer(Check check) const {
    Verdict verdict = Verdict::nothing_to_check("none was read");
    for (const Answer* answer : server.answers) {
      const std::vector<TraceRow> rows = trace_rows(*answer);
      if (rows.empty()) continue;
      const std::string wrong = check(rows);
      std::string reader = answer->slot == kNobody ? "a check" : scenario.slot_name(answer->slot);
      verdict.merge(wrong.empty() ? Verdict::held()
                                  : Verdict::violated(reader.append(" reads that ").append(wrong)));
    }
    return verdict;
  }

  // Whether a call of the visited slot's process ran at the same time, or was left unfinished
  // before it. A successor's write, begun at `last_write` and finished by now, makes an unfinished
  // one good.
  [[nodiscard]] bool overlaps_a_call(const Visit& visit, Tick last_write = 0) const;
  // Begins a violation with "reader's read of writer".
  [[nodiscard]] Verdict about(const Visit& visit, Verdict verdict) const;
  [[nodiscard]] Verdict about(const Visit& visit, const std::string& wrong) const {
    return about(visit, wrong.empty() ? Verdict::held() : Verdict::violated(wrong));
  }

  const Scenario& scenario;
  const History& history;
  const std::vector<SlotTruth>& slots;
  const waitlab_traits& traits;
  Probes& probes;
  bool accesses_were_watched = true;
  bool leaks_were_sought = false;
  std::vector<const Call*> timed_calls;
  std::vector<const Call*> other_calls;  // But for observe(), of which there are many.
  std::vector<const Visit*> visits;
  std::vector<RingRead> ring_reads;
  std::span<const JudgedTrace> traces;
  ServerTruth server;
};

}  // namespace waitlab::sim
