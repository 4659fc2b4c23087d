#include "report/attribute_report.h"

#include <numeric>

#include "hooks/attribute/reference_rule.h"
#include "report/json.h"
#include "report/statements.h"
#include "report/text.h"

namespace waitlab::report {
namespace {

// The indexes of the `limit` items with the highest rank, in their original order.
template <typename Items, typename Rank>
std::vector<size_t> highest_in_order(const Items& items, size_t limit, Rank rank) {
  std::vector<size_t> indexes(items.size());
  std::iota(indexes.begin(), indexes.end(), 0);
  if (indexes.size() <= limit) return indexes;
  std::ranges::partial_sort(indexes, indexes.begin() + limit, {}, [&](size_t index) {
    return std::pair(-std::invoke(rank, items[index]), index);
  });
  indexes.resize(limit);
  std::ranges::sort(indexes);
  return indexes;
}

// Idle time would otherwise fill a shortened list.
int64_t charge_rank(const Total& total) {
  return total.account.bucket == Bucket::kIdle ? -1 : total.total_ns;
}

// The time of one row of totals that lies in each pattern.
std::map<Ambiguity, int64_t> ambiguous_parts(const AttributeReport& report, const Total& total) {
  std::map<Ambiguity, int64_t> parts;
  if (!report.patterns) return parts;
  for (const AmbiguousWait& found : report.patterns->waits_of(total.account, total.name)) {
    parts[found.ambiguity] += found.wait->duration_ns();
  }
  return parts;
}

std::map<Ambiguity, AmbiguousPatterns::Sum> patterns_found(const AmbiguousPatterns& patterns) {
  std::map<Ambiguity, AmbiguousPatterns::Sum> found;
  for (size_t index = 0; index < kAmbiguityCount; ++index) {
    const auto ambiguity = static_cast<Ambiguity>(index);
    if (patterns.sum(ambiguity).calls != 0) found[ambiguity] = patterns.sum(ambiguity);
  }
  return found;
}

void print_list(const char* title, const Table& table, size_t count, size_t limit,
                std::ostream& out) {
  out << '\n' << title;
  if (count > limit) {
    out << ": the " << format_count(limit) << " longest of " << format_count(count)
        << " (--top 0 shows all)";
  }
  table.print(out << '\n', "  ");
}

std::string optional_id_cell(std::optional<int64_t> id) { return id ? std::to_string(*id) : ""; }

void print_charges(const AttributeReport& report, size_t limit, std::ostream& out) {
  const TotalRows& totals = report.attribution.totals;
  Table table("rlrllrrl", {"pid", "account", "query id", "phase", "wait", "calls", "total",
                           report.patterns ? "ambiguous" : ""});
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
  const char* const title = totals.size() > limit ? "Charges, apart from idle time" : "Charges";
  print_list(title, table, totals.size(), limit, out);
}

void print_executions(const std::vector<Execution>& executions, size_t limit, std::ostream& out) {
  Table table("rlrrrl", {"pid", "account", "query id", "elapsed", "uncovered", "outcome"});
  for (const size_t index : highest_in_order(executions, limit, &Execution::elapsed_ns)) {
    const Execution& execution = executions[index];
    const char* const outcome = execution.failed ? "failed" : "ok";
    const char* const partial = execution.failed ? "failed, seen in part" : "seen in part";
    table.add_row({std::to_string(execution.pid), "seq " + std::to_string(execution.seq),
                   optional_id_cell(execution.query_id), format_duration(execution.elapsed_ns),
                   format_duration(execution.uncovered_ns), execution.whole ? outcome : partial});
  }
  if (!table.empty()) print_list("Executions", table, executions.size(), limit, out);
}

void print_ambiguities(const AmbiguousPatterns& patterns, int64_t statement_ns, std::ostream& out) {
  Table table("lrrrll", {"", "waits", "total", "share", "longest (pid/seq)", "pattern"});
  int64_t ambiguous_ns = 0;
  for (const auto& [ambiguity, sum] : patterns_found(patterns)) {
    ambiguous_ns += sum.statement_ns;
    const bool has_share = sum.longest.bucket == Bucket::kStatement;
    table.add_row({std::string(ambiguity_name(ambiguity)), format_count(sum.calls),
                   format_duration(sum.total_ns),
                   has_share ? format_percent(sum.statement_ns, statement_ns) : "",
                   absl::StrFormat("%d/%d", sum.longest.pid, sum.longest.wait->seq),
                   std::string(ambiguity_summary(ambiguity))});
  }
  if (table.empty()) {
    out << "\nNo charge lies in a known ambiguous pattern.\n";
    return;
  }
  out << absl::StreamFormat("\nAmbiguous patterns: %s (%s) of the %s charged to statements\n",
                            format_duration(ambiguous_ns),
                            format_percent(ambiguous_ns, statement_ns),
                            format_duration(statement_ns));
  table.print(out, "  ");
  out << "  Such a charge may be right, but these markers cannot tell.\n";
}

Json charge_json(const AttributeReport& report, const Total& total) {
  const Account& account = total.account;
  const bool is_statement = account.bucket == Bucket::kStatement;
  Json charge = Json::object();
  charge["owner_pid"] = account.pid;
  charge["bucket"] =
      is_statement ? std::to_string(account.seq) : std::string(bucket_name(account.bucket));
  charge["statement_seq"] = is_statement ? Json(account.seq) : Json();
  charge["query_id"] = query_id_json(account.query_id);
  charge["phase"] = account.phase == Phase::kNone ? Json() : Json(phase_name(account.phase));
  charge["wait_event_type"] = report.trace.names[total.name].type;
  charge["wait_event"] = report.trace.names[total.name].event;
  charge["calls"] = total.calls;
  charge["total_ns"] = total.total_ns;
  for (const auto& [ambiguity, part_ns] : ambiguous_parts(report, total)) {
    charge["ambiguous_ns"][std::string(ambiguity_name(ambiguity))] = part_ns;
  }
  return charge;
}

Json execution_json(const Execution& execution) {
  return {{"owner_pid", execution.pid},
          {"statement_seq", execution.seq},
          {"query_id", query_id_json(execution.query_id)},
          {"elapsed_ns", execution.elapsed_ns},
          {"uncovered_ns", execution.uncovered_ns},
          {"failed", execution.failed},
          {"whole", execution.whole}};
}

// One item a line, because a document with millions of them would not fit in memory.
template <typename Items, typename ToJson>
void stream_json_list(std::string_view key, const Items& items, ToJson to_json, std::ostream& out) {
  out << ",\n  \"" << key << "\": [";
  const char* separator = "\n    ";
  for (const auto& item : items) {
    out << std::exchange(separator, ",\n    ") << json_text(to_json(item));
  }
  out << "\n  ]";
}

}  // namespace

AttributeReport build_attribute_report(Trace trace, std::optional<AttributionRule> rule) {
  AttributeReport report = {.trace = std::move(trace), .rule_was_requested = rule.has_value()};
  report.attribution = attribute_trace(report.trace, rule ? *rule : best_rule_for(report.trace));
  if (report.attribution.rule == AttributionRule::kReference) report.patterns.emplace(report.trace);
  for (const Total& total : report.attribution.totals) {
    if (total.account.bucket == Bucket::kStatement) report.statement_wait_ns += total.total_ns;
  }
  return report;
}

void print_text(const AttributeReport& report, size_t limit, std::ostream& out) {
  const Attribution& attribution = report.attribution;
  const bool is_exact = attribution.rule == AttributionRule::kExact;
  const bool has_waits = !attribution.totals.empty();
  const char* const reason = is_exact ? ", because the trace has the markers that it needs"
                                      : ", because the trace lacks the exact rule's markers";
  out << describe_size(report.trace) << ". Rule: " << attribution_rule_name(attribution.rule)
      << (report.rule_was_requested ? "" : reason) << ".\n"
      << (has_waits ? "" : "The trace holds no waits.\n");
  if (has_waits) print_charges(report, limit, out);
  if (is_exact) print_executions(attribution.executions, limit, out);
  print_statements(profile_statements(attribution), attribution.rule, report.trace.names, {}, limit,
                   out);
  if (report.patterns && has_waits) {
    print_ambiguities(*report.patterns, report.statement_wait_ns, out);
  }
}

void print_json(const AttributeReport& report, std::ostream& out) {
  const Attribution& attribution = report.attribution;
  Json summary = {{"rule", attribution_rule_name(attribution.rule)},
                  {"rule_chosen_by", report.rule_was_requested ? "option" : "trace"},
                  {"statement_wait_ns", report.statement_wait_ns}};
  if (report.patterns) {
    Json& ambiguous = summary["ambiguous"] = Json::object();
    for (const auto& [ambiguity, sum] : patterns_found(*report.patterns)) {
      ambiguous[std::string(ambiguity_name(ambiguity))] = {
          {"calls", sum.calls},
          {"total_ns", sum.total_ns},
          {"statement_ns", sum.statement_ns},
          {"pattern", ambiguity_summary(ambiguity)}};
    }
  }
  const std::string opening = json_text(summary, 2);
  out << opening.substr(0, opening.rfind('\n'));

  const auto statement = [&](const StatementProfile& profile) {
    return statement_json(profile, attribution.rule, report.trace.names, {});
  };
  stream_json_list("statements", profile_statements(attribution), statement, out);
  if (attribution.rule == AttributionRule::kExact) {
    stream_json_list("executions", attribution.executions, execution_json, out);
  }
  stream_json_list("charges", attribution.totals, std::bind_front(charge_json, std::ref(report)),
                   out);
  out << "\n}\n";
}

void print_charges_csv(const Trace& trace, AttributionRule rule, std::ostream& out) {
  Totals totals;
  if (rule == AttributionRule::kExact) attribute_by_exact_rule(trace, totals);
  if (rule == AttributionRule::kReference) attribute_by_reference_rule(trace, totals);
  write_totals_csv(std::move(totals).finish(), trace.names, out);
}

}  // namespace waitlab::report
