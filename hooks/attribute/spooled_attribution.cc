#include "hooks/attribute/spooled_attribution.h"

#include <algorithm>

#include "hooks/attribute/reference_scan.h"

namespace waitlab {
namespace {

// The tallies of one charge have the same first_seq, and so are neighbours in the spool.
Spool<7>::Item pack_tally(const Account& account, const Tally& tally, int64_t first_seq) {
  const int64_t labels = static_cast<int64_t>(tally.phase) << 48 |
                         static_cast<int64_t>(account.bucket) << 40 | int64_t{tally.name} << 8 |
                         int64_t{account.query_id.has_value()} << 7 |
                         static_cast<int64_t>(tally.ambiguity);
  return {account.pid,
          first_seq,
          account.seq,
          labels,
          account.query_id.value_or(0),
          static_cast<int64_t>(tally.calls),
          tally.total_ns};
}

std::pair<Total, Ambiguity> unpack_tally(const Spool<7>::Item& item) {
  const auto& [pid, first_seq, seq, labels, query_id, calls, total_ns] = item;
  const Account account = {.bucket = static_cast<Bucket>(labels >> 40 & 0xff),
                           .phase = static_cast<Phase>(labels >> 48),
                           .pid = static_cast<int32_t>(pid),
                           .seq = seq,
                           .query_id = labels & 0x80 ? std::optional(query_id) : std::nullopt};
  return {{account, first_seq, total_ns, static_cast<uint32_t>(calls),
           static_cast<NameId>(labels >> 8)},
          static_cast<Ambiguity>(labels & 0x7f)};
}

Spool<6>::Item pack_execution(const Execution& it) {
  const int64_t flags = it.query_id.has_value() << 2 | it.failed << 1 | it.whole;
  return {it.pid, it.seq, flags, it.query_id.value_or(0), it.elapsed_ns, it.uncovered_ns};
}

Execution unpack_execution(const Spool<6>::Item& item) {
  const auto& [pid, seq, flags, query_id, elapsed_ns, uncovered_ns] = item;
  return {.pid = static_cast<int32_t>(pid),
          .seq = seq,
          .query_id = flags & 4 ? std::optional(query_id) : std::nullopt,
          .elapsed_ns = elapsed_ns,
          .uncovered_ns = uncovered_ns,
          .failed = (flags & 2) != 0,
          .whole = (flags & 1) != 0};
}

}  // namespace

SpooledAttribution::SpooledAttribution(TraceSource& trace, const Options& options)
    : options_(options), charges_(options.spool), executions_(options.spool) {
  if (options.rule == AttributionRule::kReference && !options.charges_only) {
    const AmbiguousPatterns patterns(trace);
    ReferenceScan rule(trace.names(), *this, &patterns);
    trace_size_ = trace.scan(rule);
    rule.finish();
  } else {
    trace_size_ = run_rule(trace, options.rule, *this);
  }
  charges_.flush();
  executions_.flush();
  statements_ = std::exchange(profiler_, {}).finish();
}

void SpooledAttribution::for_each_charge(const std::function<void(const Charge&)>& visit) const {
  Charge charge;
  Total& sum = charge.total;
  charges_.for_each([&](const Spool<7>::Item& item) {
    const auto [part, ambiguity] = unpack_tally(item);
    if (sum.calls != 0 && part.first_seq == sum.first_seq && part.name == sum.name &&
        part.account == sum.account) {
      sum.calls += part.calls;
      sum.total_ns += part.total_ns;
    } else {
      if (sum.calls != 0) visit(charge);
      sum = part;
      charge.ambiguous_ns.clear();
    }
    if (ambiguity != Ambiguity::kNone) charge.ambiguous_ns.emplace_back(ambiguity, part.total_ns);
  });
  if (sum.calls != 0) visit(charge);
}

void SpooledAttribution::for_each_execution(
    const std::function<void(const Execution&)>& visit) const {
  executions_.for_each([&](const Spool<6>::Item& item) { visit(unpack_execution(item)); });
}

void SpooledAttribution::close(const Account& account, bool failed,
                               std::span<const Tally> tallies) {
  has_charges_ = true;
  if (!options_.charges_only) profiler_.close(account, failed, tallies);
  while (!tallies.empty()) {
    const Tally& first = tallies.front();
    int64_t first_seq = first.first_seq;
    size_t count = 1;
    for (; count < tallies.size(); ++count) {
      if (tallies[count].phase != first.phase || tallies[count].name != first.name) break;
      first_seq = std::min(first_seq, tallies[count].first_seq);
    }
    for (const Tally& tally : tallies.first(count)) {
      charges_.add(pack_tally(account, tally, first_seq));
      if (account.bucket == Bucket::kStatement) statement_wait_ns_ += tally.total_ns;
      if (tally.ambiguity != Ambiguity::kNone) add_to_pattern(account, tally);
    }
    tallies = tallies.subspan(count);
  }
}

void SpooledAttribution::add_execution(const Execution& execution) {
  if (options_.charges_only) return;
  profiler_.add_execution(execution);
  if (options_.rule == AttributionRule::kExact) executions_.add(pack_execution(execution));
}

void SpooledAttribution::add_to_pattern(const Account& account, const Tally& tally) {
  PatternSum& sum = patterns_[tally.ambiguity];
  sum.calls += tally.calls;
  sum.total_ns += tally.total_ns;
  if (account.bucket == Bucket::kStatement) sum.statement_ns += tally.total_ns;
  if (!sum.longest.yields_to(tally.longest)) return;
  sum.longest = tally.longest;
  sum.bucket_of_longest = account.bucket;
}

}  // namespace waitlab
