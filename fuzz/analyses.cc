#include "fuzz/analyses.h"

#include <algorithm>
#include <sstream>

#include "fuzz/harness.h"
#include "hooks/attribute/explanation.h"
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
}

}  // namespace waitlab::fuzz
