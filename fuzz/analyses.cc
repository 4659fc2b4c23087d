#include "fuzz/analyses.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "fuzz/harness.h"
#include "hooks/attribute/explainer.h"
#include "hooks/attribute/incident.h"
#include "hooks/attribute/reference_rule.h"
#include "hooks/attribute/spooled_attribution.h"

namespace waitlab::fuzz {
namespace {

struct ChargedWaits final : ChargeSink {
  void charge(const BackendTrace& /*backend*/, const Row& wait, const Account& account) override {
    const bool is_statement = account.bucket == Bucket::kStatement;
    require(bucket_name(account.bucket).empty() == is_statement, "a bucket is misnamed");
    require(phase_name(account.phase).empty() != is_statement, "only a statement has a phase");
    waits.push_back(&wait);
  }

  std::vector<const Row*> waits;
};

void check_charged_once(const Trace& trace, std::vector<const Row*> waits) {
  ChargedWaits by_reference;
  ChargedWaits by_exact;
  attribute_by_reference_rule(trace, by_reference);
  attribute_by_exact_rule(trace, by_exact);
  for (auto* list : {&waits, &by_reference.waits, &by_exact.waits}) {
    std::sort(list->begin(), list->end(), std::less<>());
  }
  require(by_reference.waits == waits, "the reference rule skips or repeats a wait");
  require(by_exact.waits == waits, "the exact rule skips or repeats a wait");
}

void check_ambiguous_patterns(const SpooledAttribution& spooled) {
  std::map<Ambiguity, int64_t> listed_ns;
  spooled.for_each_charge([&](const Charge& charge) {
    int64_t parts_ns = 0;
    for (const auto& [ambiguity, part_ns] : charge.ambiguous_ns) {
      listed_ns[ambiguity] += part_ns;
      parts_ns += part_ns;
    }
    require(parts_ns <= charge.total.total_ns, "a charge has more ambiguous time than time");
  });
  for (const auto& [ambiguity, sum] : spooled.patterns()) {
    require(!ambiguity_name(ambiguity).empty() && !ambiguity_summary(ambiguity).empty(),
            "an ambiguous pattern has no description");
    require(listed_ns[ambiguity] == sum.total_ns,
            "an ambiguous wait is under no charge, or under two");
  }
}

void check_sums(const Trace& trace, const Attribution& attribution, int64_t wait_ns) {
  const std::string rule = "the " + std::string(attribution_rule_name(attribution.rule)) + " rule";
  int64_t total_ns = 0;
  for (const Total& total : attribution.totals) total_ns += total.total_ns;
  require(total_ns == wait_ns, rule + "'s totals do not add up to the waits");

  TraceInMemory source(trace);
  const SpooledAttribution spooled(source, {.rule = attribution.rule});
  check_ambiguous_patterns(spooled);
  int64_t profiled_ns = 0;
  for (const StatementProfile& profile : spooled.statements()) {
    profiled_ns += profile.wait_ns;
  }
  require(profiled_ns == wait_ns, rule + "'s statements do not add up to the waits");
  size_t execution_count = 0;
  spooled.for_each_execution([&](const Execution& /*execution*/) { ++execution_count; });
  const bool lists_executions = attribution.rule == AttributionRule::kExact;
  require(execution_count == (lists_executions ? attribution.executions.size() : 0),
          rule + " spools other executions");
  for (const Execution& execution : attribution.executions) {
    require(execution.uncovered_ns >= 0 && execution.uncovered_ns <= execution.elapsed_ns,
            rule + " leaves more of an execution uncovered than it took");
  }
  std::ostringstream csv;
  write_totals_csv(attribution.totals, trace.names, csv);
  const std::string text = csv.str();
  require(std::count(text.begin(), text.end(), '\n') > std::ssize(attribution.totals),
          rule + "'s CSV lacks a row");
}

// `explain` takes a row at a time, and keeps only a few waits of only the slowest requests.
void check_streamed(const Trace& trace, const Explanation& whole) {
  constexpr size_t kSlowestCount = 2;
  TraceInMemory source(trace);
  const Explanation streamed = explain_source(
      source, {.over_ns = whole.over_ns, .slowest_count = kSlowestCount, .steps_max = 2});
  const auto figures = [](const Explanation& it) {
    return std::tuple(it.all.request_count, it.all.server_ns, it.all.uncovered_ns,
                      it.slow.request_count, it.slow.latency_ns, it.latency.p99_ns, it.mixed_count,
                      std::min(it.log.requests.size(), size_t{kSlowestCount}));
  };
  require(figures(streamed) == figures(whole), "streaming changes the figures about requests");
  for (size_t rank = 0; rank < streamed.log.requests.size(); ++rank) {
    require(break_down(streamed.log.requests[rank]).uncovered_ns ==
                break_down(whole.log.requests[rank]).uncovered_ns,
            "streaming changes one of the slowest requests");
  }
}

void check_incident(const Trace& trace) {
  if (!trace.notes) return;
  IncidentScan scan(*trace.notes, trace.names);
  TraceInMemory(trace).scan(scan);
  const Incident incident = std::move(scan).finish(/*over_ns=*/1000);
  std::set<const Blockage*> blamed;
  for (const Blocker& blocker : incident.blockers) {
    for (const Blockage* blockage : blocker.blocked)
      require(blamed.insert(blockage).second, "a lock wait is blamed on two blockers");
  }
  for (const BackendTrace& backend : trace.backends) {
    for (const Row& row : backend.rows) {
      const Blockage* blockage = incident.blockage_of(backend.pid, row);
      require(blockage == nullptr || blockage->pid == backend.pid, "a row has another's blocker");
    }
  }
}

void check_explanation(const Trace& trace, int64_t wait_ns) {
  const Explanation explanation = explain_trace(trace, /*over_ns=*/1000);
  const TimeOutsideRequests& outside = explanation.log.outside;
  int64_t placed_ns = outside.idle_ns + outside.between_ns + outside.unplaced_ns;
  for (const Request& request : explanation.log.requests) {
    for (const WaitSum& sum : break_down(request).waits) placed_ns += sum.total_ns;
  }
  require(placed_ns == wait_ns, "the requests and the time outside them miss some waits");

  uint64_t explained_count = explanation.mostly_uncovered_count + explanation.mixed_count;
  for (const WaitProfile& wait : explanation.waits) explained_count += wait.dominant_count;
  require(explained_count == explanation.slow.request_count,
          "a slow request has no explanation, or two");
  check_streamed(trace, explanation);
}

}  // namespace

void check_analyses(const Trace& trace) {
  std::vector<const Row*> waits;
  int64_t wait_ns = 0;
  for (const BackendTrace& backend : trace.backends) {
    for (const Row& row : backend.rows) {
      if (row.is_wait()) waits.push_back(&row);
      wait_ns += row.duration_ns();
    }
  }
  check_charged_once(trace, std::move(waits));
  check_sums(trace, attribute_trace(trace, AttributionRule::kReference), wait_ns);
  check_sums(trace, attribute_trace(trace, AttributionRule::kExact), wait_ns);
  check_explanation(trace, wait_ns);
  check_incident(trace);
}

}  // namespace waitlab::fuzz
