#include "hooks/attribute/attribution.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "hooks/attribute/largest_first.h"
#include "hooks/attribute/markers.h"
#include "hooks/attribute/reference_rule.h"
#include "hooks/attribute/saturating.h"

namespace waitlab {
namespace {

// The reference rule's statements, without those that were only parsed.
void list_reference_executions(const BackendTrace& backend, std::vector<Execution>& executions) {
  enum class Progress { kOver, kParsed, kExecuting };
  Progress progress = Progress::kOver;
  StatementTracker statements;
  for (const Row& row : backend.rows) {
    if (row.is_wait()) continue;
    const StatementTracker::Role role = statements.take(row);
    if (role == StatementTracker::Role::kOpens) {
      if (progress == Progress::kParsed) executions.pop_back();
      executions.push_back(
          {.pid = backend.pid, .seq = row.seq, .query_id = row.query_id(), .whole = false});
    }
    if (role != StatementTracker::Role::kOther) {
      progress = row.kind == RecordKind::kQueryStart ? Progress::kParsed : Progress::kExecuting;
    } else if (row.kind == RecordKind::kExecEnd || row.kind == RecordKind::kUtilityEnd) {
      if (statements.is_outer(row) && progress == Progress::kExecuting) progress = Progress::kOver;
    } else if (is_fence(row) && progress != Progress::kOver) {
      // An error under a savepoint writes no TxnAbort, only the Idle of the failed block.
      if (row.kind == RecordKind::kTxnAbort || row.kind == RecordKind::kIdle) {
        executions.back().failed = true;
      } else if (progress == Progress::kParsed) {
        executions.pop_back();
      }
      progress = Progress::kOver;
    }
  }
  if (progress == Progress::kParsed) executions.pop_back();
}

}  // namespace

std::string_view attribution_rule_name(AttributionRule rule) {
  return rule == AttributionRule::kExact ? "exact" : "reference";
}

AttributionRule best_rule_for(const Trace& trace) {
  return trace.has_scopes() ? AttributionRule::kExact : AttributionRule::kReference;
}

Attribution attribute_trace(const Trace& trace, AttributionRule rule) {
  Attribution attribution{.rule = rule};
  Totals totals;
  if (rule == AttributionRule::kExact) {
    attribution.executions = attribute_by_exact_rule(trace, totals);
  } else {
    attribute_by_reference_rule(trace, totals);
  }
  attribution.totals = std::move(totals).finish();
  if (rule == AttributionRule::kReference) {
    for (const BackendTrace& backend : trace.backends) {
      list_reference_executions(backend, attribution.executions);
    }
  }
  return attribution;
}

std::vector<StatementProfile> profile_statements(const Attribution& attribution) {
  struct Group {
    StatementProfile profile;
    std::map<NameId, WaitSum> waits;
  };
  std::map<std::tuple<Bucket, std::optional<int64_t>, bool>, Group> groups;

  std::vector<std::pair<int32_t, int64_t>> failures;  // Sorted, as the executions are.
  for (const Execution& execution : attribution.executions) {
    if (execution.failed) failures.emplace_back(execution.pid, execution.seq);
    Group& group = groups[{Bucket::kStatement, execution.query_id, execution.failed}];
    ++group.profile.execution_count;
    add_saturating(group.profile.elapsed_ns, execution.elapsed_ns);
    add_saturating(group.profile.uncovered_ns, execution.uncovered_ns);
  }
  for (const Total& total : attribution.totals) {
    const bool failed = total.account.bucket == Bucket::kStatement
                            ? std::binary_search(failures.begin(), failures.end(),
                                                 std::pair(total.account.pid, total.account.seq))
                            : total.account.query_id.has_value();
    Group& group = groups[{total.account.bucket, total.account.query_id, failed}];
    WaitSum& sum = group.waits[total.name];
    sum = {total.name, sum.calls + total.calls, sum.total_ns + total.total_ns};
    group.profile.wait_ns += total.total_ns;
  }

  std::vector<StatementProfile> profiles;
  profiles.reserve(groups.size());
  for (auto& [key, group] : groups) {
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
