// A property that a monitoring tool might hope for, and that a ring does not have.
#include <waitlab/testbed.h>

using waitlab::testbed::Read;
using waitlab::testbed::Verdict;

WAITLAB_PROPERTY(nothing_is_lost) {
  Verdict verdict = Verdict::unchecked("no ring was read");
  for (const Read& read : history.reads) {
    if (read.kind != Read::Kind::kTrace || read.result != WAITLAB_OK) continue;
    if (read.lost_count != 0) {
      return Verdict::violated(read.process + "'s ring lost " + std::to_string(read.lost_count));
    }
    verdict = Verdict::held();
  }
  return verdict;
}
