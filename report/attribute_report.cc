#include "report/attribute_report.h"

#include "hooks/attribute/totals_writer.h"
#include "report/json.h"
#include "report/statements.h"
#include "report/text.h"

namespace waitlab::report {
namespace {

// Keeps the `limit` items with the highest rank, and of equal ones the first.
template <typename Item>
class Shortlist {
 public:
  explicit Shortlist(size_t limit) : limit_(limit) {}

  void offer(int64_t rank, const Item& item) {
    const size_t index = offered_count_++;
    if (kept_.size() == limit_) {
      if (limit_ == 0 || rank <= kept_.front().rank) return;
      std::ranges::pop_heap(kept_, outranks);
      kept_.pop_back();
    }
    kept_.push_back({rank, index, item});
    std::ranges::push_heap(kept_, outranks);
  }

  [[nodiscard]] size_t offered_count() const { return offered_count_; }

  // In the order in which they were offered. Nothing may be offered after this.
  template <typename Visit>
  void for_each(Visit visit) {
    std::ranges::sort(kept_, {}, &Entry::index);
    for (const Entry& entry : kept_) visit(entry.item);
  }

 private:
  struct Entry {
    int64_t rank;
    size_t index;
    Item item;
  };

  static bool outranks(const Entry& a, const Entry& b) {
    return a.rank != b.rank ? a.rank > b.rank : a.index < b.index;
  }

  const size_t limit_;
  size_t offered_count_ = 0;
  std::vector<Entry> kept_;  // A heap with the lowest on top.
};

// Idle time would otherwise fill a shortened list.
int64_t charge_rank(const Total& total) {
  return total.account.bucket == Bucket::kIdle ? -1 : total.total_ns;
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
  Shortlist<Charge> longest(limit);
  report.attribution.for_each_charge(
      [&](const Charge& charge) { longest.offer(charge_rank(charge.total), charge); });
  Table table("rlrllrrl",
              {"pid", "account", "query id", "phase", "wait", "calls", "total",
               report.attribution.rule() == AttributionRule::kExact ? "" : "ambiguous"});
  longest.for_each([&](const Charge& charge) {
    const Total& total = charge.total;
    const Account& account = total.account;
    std::string ambiguous;
    for (const auto& [ambiguity, part_ns] : charge.ambiguous_ns) {
      ambiguous.append(ambiguous.empty() ? "" : ", ").append(ambiguity_name(ambiguity));
      if (part_ns != total.total_ns) ambiguous += " for " + format_duration(part_ns);
    }
    table.add_row({std::to_string(account.pid),
                   account.bucket == Bucket::kStatement ? "seq " + std::to_string(account.seq)
                                                        : std::string(bucket_name(account.bucket)),
                   optional_id_cell(account.query_id), std::string(phase_name(account.phase)),
                   report.names[total.name].label(), format_count(total.calls),
                   format_duration(total.total_ns), ambiguous});
  });
  const size_t count = longest.offered_count();
  const char* const title = count > limit ? "Charges, apart from idle time" : "Charges";
  print_list(title, table, count, limit, out);
}

void print_executions(const SpooledAttribution& attribution, size_t limit, std::ostream& out) {
  Shortlist<Execution> longest(limit);
  attribution.for_each_execution([&](const Execution& it) { longest.offer(it.elapsed_ns, it); });
  Table table("rlrrrl", {"pid", "account", "query id", "elapsed", "uncovered", "outcome"});
  longest.for_each([&](const Execution& execution) {
    const char* const outcome = execution.failed ? "failed" : "ok";
    const char* const partial = execution.failed ? "failed, seen in part" : "seen in part";
    table.add_row({std::to_string(execution.pid), "seq " + std::to_string(execution.seq),
                   optional_id_cell(execution.query_id), format_duration(execution.elapsed_ns),
                   format_duration(execution.uncovered_ns), execution.whole ? outcome : partial});
  });
  if (!table.empty()) print_list("Executions", table, longest.offered_count(), limit, out);
}

void print_ambiguities(const SpooledAttribution& attribution, std::ostream& out) {
  const int64_t statement_ns = attribution.statement_wait_ns();
  Table table("lrrrll", {"", "waits", "total", "share", "longest (pid/seq)", "pattern"});
  int64_t ambiguous_ns = 0;
  for (const auto& [ambiguity, sum] : attribution.patterns()) {
    ambiguous_ns += sum.statement_ns;
    const bool has_share = sum.bucket_of_longest == Bucket::kStatement;
    table.add_row({std::string(ambiguity_name(ambiguity)), format_count(sum.calls),
                   format_duration(sum.total_ns),
                   has_share ? format_percent(sum.statement_ns, statement_ns) : "",
                   absl::StrFormat("%d/%d", sum.longest.place.pid, sum.longest.place.seq),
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

Json charge_json(const AttributeReport& report, const Charge& found) {
  const Total& total = found.total;
  const Account& account = total.account;
  const bool is_statement = account.bucket == Bucket::kStatement;
  Json charge = Json::object();
  charge["owner_pid"] = account.pid;
  charge["bucket"] =
      is_statement ? std::to_string(account.seq) : std::string(bucket_name(account.bucket));
  charge["statement_seq"] = is_statement ? Json(account.seq) : Json();
  charge["query_id"] = query_id_json(account.query_id);
  charge["phase"] = account.phase == Phase::kNone ? Json() : Json(phase_name(account.phase));
  charge["wait_event_type"] = report.names[total.name].type;
  charge["wait_event"] = report.names[total.name].event;
  charge["calls"] = total.calls;
  charge["total_ns"] = total.total_ns;
  for (const auto& [ambiguity, part_ns] : found.ambiguous_ns) {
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
template <typename ForEach, typename ToJson>
void stream_json_list(std::string_view key, ForEach for_each, ToJson to_json, std::ostream& out) {
  out << ",\n  \"" << key << "\": [";
  const char* separator = "\n    ";
  for_each([&](const auto& item) {
    out << std::exchange(separator, ",\n    ") << json_text(to_json(item));
  });
  out << "\n  ]";
}

}  // namespace

AttributeReport build_attribute_report(TraceSource& trace, std::optional<AttributionRule> rule) {
  return {.names = trace.names(),
          .rule_was_requested = rule.has_value(),
          .attribution = {trace, {.rule = rule ? *rule : best_rule_for(trace)}}};
}

void print_text(const AttributeReport& report, size_t limit, std::ostream& out) {
  const SpooledAttribution& attribution = report.attribution;
  const bool is_exact = attribution.rule() == AttributionRule::kExact;
  const bool has_waits = attribution.has_charges();
  const char* const reason = is_exact ? ", because the trace has the markers that it needs"
                                      : ", because the trace lacks the exact rule's markers";
  out << describe_size(attribution.trace_size())
      << ". Rule: " << attribution_rule_name(attribution.rule())
      << (report.rule_was_requested ? "" : reason) << ".\n"
      << (has_waits ? "" : "The trace holds no waits.\n");
  if (has_waits) print_charges(report, limit, out);
  if (is_exact) print_executions(attribution, limit, out);
  print_statements(attribution.statements(), attribution.rule(), report.names, {}, limit, out);
  if (!is_exact && has_waits) print_ambiguities(attribution, out);
}

void print_json(const AttributeReport& report, std::ostream& out) {
  const SpooledAttribution& attribution = report.attribution;
  Json summary = {{"rule", attribution_rule_name(attribution.rule())},
                  {"rule_chosen_by", report.rule_was_requested ? "option" : "trace"},
                  {"statement_wait_ns", attribution.statement_wait_ns()}};
  if (attribution.rule() == AttributionRule::kReference) {
    Json& ambiguous = summary["ambiguous"] = Json::object();
    for (const auto& [ambiguity, sum] : attribution.patterns()) {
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
    return statement_json(profile, attribution.rule(), report.names, {});
  };
  stream_json_list(
      "statements", [&](auto visit) { std::ranges::for_each(attribution.statements(), visit); },
      statement, out);
  if (attribution.rule() == AttributionRule::kExact) {
    stream_json_list("executions",
                     std::bind_front(&SpooledAttribution::for_each_execution, &attribution),
                     execution_json, out);
  }
  stream_json_list("charges", std::bind_front(&SpooledAttribution::for_each_charge, &attribution),
                   std::bind_front(charge_json, std::ref(report)), out);
  out << "\n}\n";
}

void print_charges_csv(TraceSource& trace, AttributionRule rule, std::ostream& out) {
  const SpooledAttribution attribution(trace, {.rule = rule, .charges_only = true});
  TotalsWriter writer(trace.names(), out);
  attribution.for_each_charge([&](const Charge& charge) { writer.write(charge.total); });
  writer.flush();
}

}  // namespace waitlab::report
