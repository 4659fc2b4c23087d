#include "hooks/attribute/statement_profiler.h"

#include "hooks/attribute/largest_first.h"
#include "hooks/attribute/saturating.h"

namespace waitlab {

void StatementProfiler::close(const Account& account, bool failed, std::span<const Tally> tallies) {
  Group& group = groups_[{account.bucket, account.query_id, failed}];
  for (const Tally& tally : tallies) {
    WaitSum& sum = group.waits[tally.name];
    sum = {tally.name, sum.calls + tally.calls, sum.total_ns + tally.total_ns};
    group.profile.wait_ns += tally.total_ns;
  }
}

void StatementProfiler::add_execution(const Execution& execution) {
  Group& group = groups_[{Bucket::kStatement, execution.query_id, execution.failed}];
  ++group.profile.execution_count;
  add_saturating(group.profile.elapsed_ns, execution.elapsed_ns);
  add_saturating(group.profile.uncovered_ns, execution.uncovered_ns);
}

std::vector<StatementProfile> StatementProfiler::finish() && {
  std::vector<StatementProfile> profiles;
  profiles.reserve(groups_.size());
  for (auto& [key, group] : groups_) {
    StatementProfile& profile = profiles.emplace_back(std::move(group.profile));
    std::tie(profile.bucket, profile.query_id, profile.failed) = key;
    for (const auto& [name, sum] : group.waits) profile.waits.push_back(sum);
    sort_largest_first(profile.waits, &WaitSum::total_ns);
  }
  sort_largest_first(profiles, [](const StatementProfile& profile) {
    return std::pair(profile.bucket == Bucket::kStatement, profile.wait_ns);
  });
  return profiles;
}

}  // namespace waitlab
