// Holds one run to every property, a chapter at a time. Each command, test and fuzz target comes
// here.
#pragma once

#include "sim/check/evidence.h"
#include "sim/history/host.h"

namespace waitlab::sim {

class Checker {
 public:
  // `features` are the subject's. The scenario must outlive it.
  Checker(const Scenario& scenario, uint32_t features);
  // Its parts point into each other.
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;

  void read_chapter(const History& chapter) { read(chapter, /*is_last=*/false); }
  const Findings& finish(const History& last_chapter) {
    return read(last_chapter, /*is_last=*/true);
  }

  // The pieces of trace that the latest chapter completed. After finish() there is at least one, if
  // a client ran or `keeps_trace` is set, and for a short run that is the whole trace.
  [[nodiscard]] std::span<const JudgedTrace> traces() const { return traces_; }
  // What would have been found if the trace had lost these rows too. REQUIRES: there is one.
  [[nodiscard]] Findings check_without(Cut cut) const;

  bool keeps_trace = false;
  std::function<void(const Evidence&)> on_evidence;  // Of each chapter.

 private:
  const Findings& read(const History& chapter, bool is_last);
  void sort(const Event& event, Evidence& evidence);
  void forget_what_was_checked(const Evidence& evidence);

  const Scenario& scenario_;
  const bool has_scopes_;
  waitlab_traits traits_{};
  Probes probes_;
  std::vector<SlotTruth> slots_;
  Requests requests_;
  std::optional<TraceKeeper> keeper_;
  std::vector<JudgedTrace> traces_;
  std::vector<std::function<Verdict(const Evidence&)>> checks_;
  Findings findings_;
  bool is_cut_short_ = false;
  bool accesses_are_watched_ = true;
};

// For a run with one history.
inline Findings check_run(const Scenario& scenario, const Host& host, const Run& run) {
  return Checker(scenario, host.features()).finish(run.history);
}

}  // namespace waitlab::sim
