// Runs numbered cases in worker processes, for explore, hunt and conform alike. Results are folded
// in order of number, so they do not depend on how many workers there are.
#pragma once

#include "sim/search/worker.h"

namespace waitlab::sim {

struct Finding {
  uint64_t number = 0;
  bool is_failure = false;
  Parcel what;                     // As the target put it,
  std::optional<Violation> death;  // unless the case crashed or hung.
};

struct CaseTotals {
  uint64_t case_count = 0;
  std::vector<uint64_t> sums;  // Whatever the target counts.
  std::vector<Finding> findings;
  bool has_abandoned_case = false;  // After an interrupt, it had still not ended.
};

// What a campaign is aimed at.
struct Target {
  const char* noun;  // For a case.
  size_t sum_count = 0;
  Patience patience;
  // In a worker. It adds to the sums, and to the findings.
  std::function<void(uint64_t number, CaseTotals& totals)> run;
  // In this process, as soon as every earlier case has been run. It may clear is_failure.
  std::function<void(Finding& finding)> take;
};

// The wall clock may end a search, and decides nothing else.
class Deadline {
 public:
  explicit Deadline(absl::Duration from_now);
  [[nodiscard]] absl::Duration time_left() const;
  [[nodiscard]] bool has_passed() const { return time_left() <= absl::ZeroDuration(); }

 private:
  absl::Time at_;
};

struct Campaign {
  // Returns the totals of an unbroken range of cases that begins at `first`, less the findings.
  [[nodiscard]] CaseTotals run(const Target& target) const;
  // For work that follows from a finding, such as shrinking. Returns whether to go on with it.
  [[nodiscard]] bool go_on(uint64_t done_count, const char* noun) const {
    if (show_progress) show_progress(done_count, noun);
    return !should_stop();
  }

  uint64_t first = 1;
  uint64_t last = 0;
  uint32_t job_count = 1;
  uint32_t failures_max = UINT32_MAX;
  absl::Duration time = absl::InfiniteDuration();
  absl::Duration shrinking_time = absl::Minutes(1);  // For each failure.
  uint64_t untimed_count = 0;  // These first cases are run even once the time is up.
  std::function<void(uint64_t done_count, const char* noun)> show_progress;
};

}  // namespace waitlab::sim
