#include "hooks/attribute/exact_rule.h"

#include <algorithm>

#include "hooks/attribute/claims.h"
#include "hooks/attribute/saturating.h"

namespace waitlab {
namespace {

Account own_account(const Claim& claim, Phase phase, int32_t pid) {
  switch (claim.kind) {
    case Claim::Kind::kBackground: return {.bucket = Bucket::kBackground, .pid = pid};
    case Claim::Kind::kIdle: return {.bucket = Bucket::kIdle, .pid = pid};
    case Claim::Kind::kIdleInTransaction: return {.bucket = Bucket::kIdleInTransaction, .pid = pid};
    case Claim::Kind::kMessage:
      return {Bucket::kMessage, Phase::kNone, pid, claim.seq, claim.query_id};
    case Claim::Kind::kExecution:
      return {Bucket::kStatement, phase, pid, claim.seq, claim.query_id};
    default: return {.bucket = Bucket::kUnattributed, .pid = pid};
  }
}

// A WorkerStart holds the leader's pid as its depth, and the execution's seq as its query id.
std::optional<Account> leaders_account(const Trace& trace, const std::vector<Claims>& all_claims,
                                       const Row& start) {
  const auto leader =
      std::partition_point(trace.backends.begin(), trace.backends.end(),
                           [&](const BackendTrace& backend) { return backend.pid < start.depth; });
  if (start.kind != RecordKind::kWorkerStart || leader == trace.backends.end() ||
      leader->pid != start.depth) {
    return std::nullopt;
  }
  const Claims& claims = all_claims[leader - trace.backends.begin()];
  const size_t anchor = claims.find_row(start.value);
  // A later timestamp means that the leader has begun a new ring, and reused the seq.
  if (anchor == leader->rows.size() || leader->rows[anchor].timestamp_ns > start.timestamp_ns) {
    return std::nullopt;
  }
  const Claim& claim = claims[claims.of_row(anchor).claim];
  if (claim.kind != Claim::Kind::kExecution || claim.seq != start.value) return std::nullopt;
  return own_account(claim, Phase::kExecute, leader->pid);
}

// The time from one row to the start of the next goes to the owner of the later one.
void time_executions(const BackendTrace& backend, const Claims& claims,
                     std::vector<Execution>& executions) {
  const size_t first = executions.size();
  std::vector<size_t> places(claims.size());
  for (ClaimId id = 0; id < claims.size(); ++id) {
    const Claim& claim = claims[id];
    if (claim.kind != Claim::Kind::kExecution) continue;
    places[id] = executions.size();
    executions.push_back({.pid = backend.pid,
                          .seq = claim.seq,
                          .query_id = claim.query_id,
                          .failed = claim.failed,
                          .whole = claim.has_anchor && claim.ended && !claim.lost_rows});
  }
  for (size_t index = 0; index < backend.rows.size(); ++index) {
    const ClaimId id = claims.of_row(index).claim;
    if (claims[id].kind != Claim::Kind::kExecution) continue;
    const Row& row = backend.rows[index];
    Execution& execution = executions[places[id]];
    add_saturating(execution.elapsed_ns, row.duration_ns());
    int64_t between_ns = 0;
    if (index == 0 || backend.rows[index - 1].seq != row.seq - 1 ||
        __builtin_sub_overflow(row.timestamp_ns, backend.rows[index - 1].timestamp_ns,
                               &between_ns)) {
      execution.whole = false;
    } else if (between_ns > row.duration_ns()) {
      add_saturating(execution.elapsed_ns, between_ns - row.duration_ns());
      add_saturating(execution.uncovered_ns, between_ns - row.duration_ns());
    }
  }
  std::sort(executions.begin() + static_cast<ptrdiff_t>(first), executions.end(),
            [](const Execution& a, const Execution& b) { return a.seq < b.seq; });
}

}  // namespace

std::vector<Execution> attribute_by_exact_rule(const Trace& trace, ChargeSink& sink) {
  const std::vector<Claims> all_claims(trace.backends.begin(), trace.backends.end());
  std::vector<Execution> executions;
  for (size_t number = 0; number < trace.backends.size(); ++number) {
    const BackendTrace& backend = trace.backends[number];
    const Claims& claims = all_claims[number];
    for (size_t index = 0; index < backend.rows.size(); ++index) {
      if (!backend.rows[index].is_wait()) continue;
      const Claims::OfRow of_row = claims.of_row(index);
      const Claim& claim = claims[of_row.claim];
      Account account = own_account(claim, of_row.phase, backend.pid);
      if (claim.kind == Claim::Kind::kWorker && claim.has_anchor) {
        const Row& start = backend.rows[claims.find_row(claim.seq)];
        account = leaders_account(trace, all_claims, start).value_or(account);
      }
      sink.charge(backend, backend.rows[index], account);
    }
    time_executions(backend, claims, executions);
  }
  return executions;
}

}  // namespace waitlab
