// The resets that a read of statistics may reflect. Each emptied the table just before some wait.
#pragma once

#include "sim/check/evidence.h"

namespace waitlab::sim {

struct Resets {
  Resets(const Evidence& evidence, const Tenancy& tenancy, const Visit& read);

  // The waits from which the table may have been counting, given the reset count that it shows.
  std::vector<size_t> starts;
  Bounds count;
  uint64_t own_count_max = 0;
};

// check(const Tenancy&) says what is wrong with a read of statistics, if it was of that tenancy. It
// is right if it is right about any that it may have seen.
template <typename Check>
Verdict each_statistics_read(const Evidence& evidence, Check check) {
  const auto check_read = [&](const Visit& visit, const visit::Statistics& got) {
    Verdict best = Verdict::nothing_to_check("no statistics were found");
    for (const Tenancy& tenancy : evidence.slots[visit.slot].tenancies) {
      if (visit.result != WAITLAB_OK || !tenancy.is_of(got.owner) || !tenancy.may_be_seen_by(visit))
        continue;
      Verdict verdict = check(visit, got, tenancy);
      if (verdict.is_held()) return verdict;
      best.merge(std::move(verdict));
    }
    return best;
  };
  return evidence.each_visit<visit::Statistics>("no statistics were read", check_read);
}

}  // namespace waitlab::sim
