#include "cli/attribute_report.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ostream>

#include "absl/strings/str_format.h"
#include "cli/statement_report.h"
#include "cli/table.h"
#include "hooks/trace/duration.h"

namespace waitlab::cli {
namespace {

// The indexes of the `limit` items with the highest rank, in their original order.
template <typename Items, typename Rank>
std::vector<size_t> highest_in_order(const Items& items, size_t limit, Rank rank) {
  // A heap with the lowest of the kept items on top.
  std::vector<std::pair<int64_t, size_t>> kept;
  for (size_t index = 0; index < items.size(); ++index) {
    const std::pair<int64_t, size_t> entry(-std::invoke(rank, items[index]), index);
    if (kept.size() == limit) {
      if (kept.front() < entry) continue;
      std::ranges::pop_heap(kept);
      kept.pop_back();
    }
    kept.push_back(entry);
    std::ranges::push_heap(kept);
  }
  std::vector<size_t> indexes;
  indexes.reserve(kept.size());
  for (const auto& entry : kept) indexes.push_back(entry.second);
  std::ranges::sort(indexes);
  return indexes;
}

// Idle time would otherwise fill a shortened list.
int64_t charge_rank(const Total& total) {
  return total.account.bucket == Bucket::kIdle ? -1 : total.total_ns;
}

void print_list_heading(std::string_view title, size_t count, size_t limit, std::ostream& out) {
  out << '\n' << title;
  if (count > limit) {
    out << ": the " << format_count(limit) << " longest of " << format_count(count)
        << " (--top 0 shows all)";
  }
  out << '\n';
}

std::string optional_id_cell(std::optional<int64_t> id) { return id ? std::to_string(*id) : ""; }

void print_rule_line(const AttributeReport& report, std::ostream& out) {
  out << describe_trace_size(report.trace)
      << ". Rule: " << attribution_rule_name(report.attribution.rule);
  if (!report.rule_was_requested) {
    out << (report.attribution.rule == AttributionRule::kExact
                ? ", because the trace has the markers that it needs"
                : ", because the trace lacks the exact rule's markers");
  }
  out << ".\n";
}

void print_charges(const AttributeReport& report, size_t limit, std::ostream& out) {
  const TotalRows& totals = report.attribution.totals;
  Table table({{"pid", Align::kRight},
               {"account"},
               {"query id", Align::kRight},
               {"phase"},
               {"wait"},
               {"calls", Align::kRight},
               {"total", Align::kRight},
               {report.patterns ? "ambiguous" : ""}});
  for (const size_t index : highest_in_order(totals, limit, charge_rank)) {
    const Total& total = totals[index];
    const Account& account = total.account;
    std::string ambiguous;
    for (const auto& [ambiguity, part_ns] : ambiguous_parts(report, total)) {
      ambiguous.append(ambiguous.empty() ? "" : ", ").append(ambiguity_name(ambiguity));
      if (part_ns != total.total_ns) ambiguous += " for " + format_duration(part_ns);
    }
    table.add_row({std::to_string(account.pid),
                   account.bucket == Bucket::kStatement ? "seq " + std::to_string(account.seq)
                                                        : std::string(bucket_name(account.bucket)),
                   optional_id_cell(account.query_id), std::string(phase_name(account.phase)),
                   report.trace.names[total.name].label(), format_count(total.calls),
                   format_duration(total.total_ns), ambiguous});
  }
  print_list_heading(totals.size() > limit ? "Charges, apart from idle time" : "Charges",
                     totals.size(), limit, out);
  table.print(out, "  ");
}

void print_executions(const std::vector<Execution>& executions, size_t limit, std::ostream& out) {
  Table table({{"pid", Align::kRight},
               {"account"},
               {"query id", Align::kRight},
               {"elapsed", Align::kRight},
               {"uncovered", Align::kRight},
               {"outcome"}});
  for (const size_t index : highest_in_order(executions, limit, &Execution::elapsed_ns)) {
    const Execution& execution = executions[index];
    const char* const outcome = execution.failed ? "failed" : "ok";
    const char* const partial = execution.failed ? "failed, seen in part" : "seen in part";
    table.add_row({std::to_string(execution.pid), "seq " + std::to_string(execution.seq),
                   optional_id_cell(execution.query_id), format_duration(execution.elapsed_ns),
                   format_duration(execution.uncovered_ns), execution.whole ? outcome : partial});
  }
  if (table.empty()) return;
  print_list_heading("Executions", executions.size(), limit, out);
  table.print(out, "  ");
}

void print_ambiguities(const AmbiguousPatterns& patterns, int64_t statement_ns, std::ostream& out) {
  const auto share = [&](int64_t part_ns) {
    return format_percent(static_cast<double>(part_ns), static_cast<double>(statement_ns));
  };
  Table table({{""},
               {"waits", Align::kRight},
               {"total", Align::kRight},
               {"share", Align::kRight},
               {"longest (pid/seq)"},
               {"pattern"}});
  int64_t ambiguous_ns = 0;
  for (size_t index = 0; index < kAmbiguityCount; ++index) {
    const auto ambiguity = static_cast<Ambiguity>(index);
    const AmbiguousPatterns::Sum& sum = patterns.sum(ambiguity);
    if (sum.calls == 0) continue;
    ambiguous_ns += sum.statement_ns;
    table.add_row({std::string(ambiguity_name(ambiguity)), format_count(sum.calls),
                   format_duration(sum.total_ns),
                   sum.longest.bucket == Bucket::kStatement ? share(sum.statement_ns) : "",
                   absl::StrFormat("%d/%d", sum.longest.pid, sum.longest.wait->seq),
                   std::string(ambiguity_summary(ambiguity))});
  }
  if (table.empty()) {
    out << "\nNo charge lies in a known ambiguous pattern.\n";
    return;
  }
  out << "\nAmbiguous patterns: " << format_duration(ambiguous_ns) << " (" << share(ambiguous_ns)
      << ") of the " << format_duration(statement_ns) << " charged to statements\n";
  table.print(out, "  ");
  out << "  Such a charge may be right, but these markers cannot tell.\n";
}

}  // namespace

void print_attribute_text(const AttributeReport& report, size_t limit, std::ostream& out) {
  const Attribution& attribution = report.attribution;
  print_rule_line(report, out);
  if (attribution.totals.empty()) {
    out << "The trace holds no waits.\n";
  } else {
    print_charges(report, limit, out);
  }
  if (attribution.rule == AttributionRule::kExact) {
    print_executions(attribution.executions, limit, out);
  }
  print_statement_profiles(profile_statements(attribution), attribution.rule, report.trace.names,
                           Captions(), limit, out);
  if (report.patterns && !attribution.totals.empty()) {
    print_ambiguities(*report.patterns, statement_wait_ns(attribution.totals), out);
  }
}

int64_t statement_wait_ns(const TotalRows& totals) {
  int64_t sum_ns = 0;
  for (const Total& total : totals) {
    if (total.account.bucket == Bucket::kStatement) sum_ns += total.total_ns;
  }
  return sum_ns;
}

std::vector<std::pair<Ambiguity, int64_t>> ambiguous_parts(const AttributeReport& report,
                                                           const Total& total) {
  if (!report.patterns) return {};
  std::map<Ambiguity, int64_t> parts;
  for (const AmbiguousWait& found : report.patterns->waits_of(total.account, total.name)) {
    parts[found.ambiguity] += found.wait->duration_ns();
  }
  return {parts.begin(), parts.end()};
}

}  // namespace waitlab::cli
