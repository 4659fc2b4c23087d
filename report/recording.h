// An explained trace, with what only a simulated run can add to it. Pictures are drawn from this.
#pragma once

#include "report/explain_report.h"

namespace waitlab::report {

enum class Judgement : uint8_t { kRight, kUnknown, kWrong, kUnjudged };

struct Answer {
  uint32_t owner = 0;  // In Recording::owners. 0 for a marker, and for a wait that was not judged.
  Judgement judgement = Judgement::kRight;
};

struct RuleScore {
  std::string name;
  uint64_t wrong_count = 0;
  int64_t wrong_ns = 0;
  int64_t unknown_ns = 0;
};

// Who owns each wait of a trace, by the truth or by one rule.
struct OwnerLane : RuleScore {
  std::vector<std::vector<Answer>> answers;  // By backend and row.
};

struct Histogram {
  std::string title;
  std::map<int64_t, uint64_t> counts;  // By lower edge in ns. A bin ends where the next begins.
};

struct Recording {
  ExplainReport explained;
  std::vector<OwnerLane> lanes;  // None, or the truth and then each rule.
  // Such as "lookup (execute)". The page draws a name in angle brackets grey.
  std::vector<std::string> owners = {"<not judged>"};
  std::vector<Histogram> io_histograms;
};

}  // namespace waitlab::report
