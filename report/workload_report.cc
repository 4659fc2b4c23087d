#include "report/workload_report.h"

#include "report/json.h"

namespace waitlab::report {
namespace {

constexpr size_t kWaitRowsMax = 6;
constexpr size_t kSampleGroupsMax = 12;

struct FailedExecutions {
  uint64_t count = 0;
  Sums calls;
  Sums total_ns;
};

FailedExecutions failed_executions(const VariantReport& variant) {
  FailedExecutions failed;
  for (const StatementProfile& profile : variant.explanation.statements) {
    if (!profile.failed || variant.explanation.aborted_count == 0) continue;
    failed.count += profile.execution_count;
    for (const WaitSum& sum : profile.waits) {
      failed.calls.add(variant.names[sum.name].label(), sum.calls);
      failed.total_ns.add(variant.names[sum.name].label(), sum.total_ns);
    }
  }
  return failed;
}

Sums dominant_counts(const VariantReport& variant) {
  Sums counts;
  for (const WaitProfile& wait : variant.explanation.waits) {
    if (wait.dominant_count != 0) counts.add(variant.names[wait.name].label(), wait.dominant_count);
  }
  return counts;
}

// All variants share the table's rows, so these are chosen by sums over all of them.
struct SharedRows {
  bool throttled = false;
  bool sampled = false;
  bool failed = false;
  Sums samples;
  Sums dominant;
  Sums failed_ns;
  Sums wrong_ns;
  Sums unknown_ns;

  void add(const VariantReport& variant) {
    const FailedExecutions executions = failed_executions(variant);
    throttled = throttled || variant.throttled_period_count != 0;
    sampled = sampled || variant.sampler.period_ns != 0;
    failed = failed || executions.count != 0;
    for (const auto& [wait, count] : variant.sampler.profile.entries) samples.add(wait, count);
    for (const auto& [wait, count] : dominant_counts(variant).entries) dominant.add(wait, count);
    for (const auto& [wait, time_ns] : executions.total_ns.entries) failed_ns.add(wait, time_ns);
    for (const RuleScore& rule : variant.rules) {
      wrong_ns.add(rule.name, rule.wrong_ns);
      unknown_ns.add(rule.name, rule.unknown_ns);
    }
  }
};

std::vector<std::string> leading(Sums sums, size_t limit = kWaitRowsMax) {
  std::ranges::stable_sort(sums.entries, std::greater(), [](const auto& it) { return it.second; });
  std::vector<std::string> names;
  for (const auto& entry : first_items(sums.entries, limit)) names.push_back(entry.first);
  return names;
}

// One variant's column of the table: the label of each row, and the figure there.
using Column = std::vector<std::pair<std::string, std::string>>;

void add_clients(Column& column, const VariantReport& variant, const SharedRows& shared) {
  const auto& [request_count, slow_count, latency] = variant.clients;
  column.insert(column.end(), {{"Clients", ""},
                               {"  requests", format_count(request_count)},
                               {"  mean", format_duration(latency.mean_ns)},
                               {"  p50", format_duration(latency.p50_ns)},
                               {"  p99", format_duration(latency.p99_ns)},
                               {"  p99.9", format_duration(latency.p999_ns)},
                               {"  max", format_duration(latency.max_ns)},
                               {"  slow means over", format_duration(variant.explanation.over_ns)},
                               {"  slow requests", format_count(slow_count)}});
  if (!shared.throttled) return;
  column.emplace_back("  throttled CPU periods", format_count(variant.throttled_period_count));
}

void add_sampler(Column& column, const VariantReport::Sampler& sampler, const SharedRows& shared) {
  column.emplace_back("Sampler, without ClientRead", "");
  column.emplace_back("  period", format_duration(sampler.period_ns));
  column.emplace_back("  samples", format_count(sampler.sample_count));
  for (const std::string& wait : leading(shared.samples)) {
    column.emplace_back("  " + wait, format_percent(sampler.profile[wait], sampler.sample_count));
  }
  for (const std::string& wait : leading(shared.dominant, 1)) {
    column.emplace_back("  " + wait + " waits seen",
                        format_percent(sampler.seen_counts[wait], sampler.wait_counts[wait]));
  }
}

void add_trace(Column& column, const VariantReport& variant, const SharedRows& shared) {
  const Explanation& found = variant.explanation;
  const uint64_t slow = found.slow.request_count;
  column.emplace_back("Trace", "");
  column.emplace_back("  time that no wait covers",
                      format_percent(found.all.uncovered_ns, found.all.latency_ns));
  column.emplace_back("  slow requests, dominated by", format_count(slow));
  for (const std::string& wait : leading(shared.dominant)) {
    column.emplace_back("    " + wait, format_percent(dominant_counts(variant)[wait], slow));
  }
  column.emplace_back("    uncovered time", format_percent(found.mostly_uncovered_count, slow));
  column.emplace_back("    no one thing", format_percent(found.mixed_count, slow));
  column.emplace_back("  records lost",
                      format_count(found.loss.overwritten_count + found.loss.missing_count));
  if (!shared.failed) return;
  const auto [count, calls, total_ns] = failed_executions(variant);
  column.emplace_back("  cancelled or failed executions", format_count(count));
  for (const std::string& wait : leading(shared.failed_ns)) {
    column.emplace_back("    " + wait + " in each", format_ratio(calls[wait], count, 1));
    column.emplace_back("    its mean length",
                        calls[wait] == 0 ? "-" : format_duration(total_ns[wait] / calls[wait]));
  }
}

void add_rules(Column& column, const VariantReport& variant, const SharedRows& shared) {
  column.emplace_back("Checked against the truth", format_duration(variant.run_ns));
  for (const std::string& name : leading(shared.wrong_ns)) {
    const auto found = std::ranges::find(variant.rules, name, &RuleScore::name);
    const RuleScore rule = found == variant.rules.end() ? RuleScore() : *found;
    column.emplace_back("  " + name + " rule, wrong", format_duration(rule.wrong_ns));
    if (shared.unknown_ns[name] == 0) continue;
    column.emplace_back("  " + name + " rule, unattributed", format_duration(rule.unknown_ns));
  }
}

struct SampleCell {
  std::string operator()(std::nullptr_t) const { return "(none)"; }
  std::string operator()(bool value) const { return value ? "yes" : "no"; }
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(uint64_t count) const { return format_count(count); }
};

void print_sample_groups(const VariantReport& variant, std::ostream& out) {
  if (variant.sampler.groups.empty()) return;
  Cells titles;
  for (const auto& field : variant.sampler.groups[0].fields) titles.push_back(field.first);
  Table table(std::string(titles.size() - 1, 'l') + 'r', titles);
  for (const auto& group : first_items(variant.sampler.groups, kSampleGroupsMax)) {
    Cells cells;
    for (const auto& field : group.fields) cells.push_back(std::visit(SampleCell(), field.second));
    table.add_row(std::move(cells));
  }
  table.print(out << "\nThe largest groups of samples in " << printable(variant.name) << '\n',
              "  ");
}

Json variant_json(const VariantReport& variant) {
  Json trace = requests_json(variant.explanation, variant.names);
  if (variant.explanation.aborted_count != 0) {
    const auto [count, calls, total_ns] = failed_executions(variant);
    Json waits = Json::object();
    for (const auto& [wait, time_ns] : total_ns.entries) {
      waits[wait] = {{"calls", calls[wait]}, {"total_ns", time_ns}};
    }
    trace["failed"] = {{"executions", count}, {"waits", waits}};
  }
  const auto& [request_count, slow_count, latency] = variant.clients;
  return {{"name", variant.name},
          {"digest", format_digest(variant.digest)},
          {"run_ns", variant.run_ns},
          {"judged_ns", variant.run_ns},
          {"rules", rules_json(variant.rules)},
          {"failures", failures_json({&variant, 1})},
          {"properties", properties_json(variant.findings)},
          {"clients",
           {{"requests", request_count},
            {"slow", slow_count},
            {"mean_ns", latency.mean_ns},
            {"p50_ns", latency.p50_ns},
            {"p99_ns", latency.p99_ns},
            {"p999_ns", latency.p999_ns},
            {"max_ns", latency.max_ns}}},
          {"throttled_periods", variant.throttled_period_count},
          {"sampler", sampler_json(variant.sampler)},
          {"trace", trace}};
}

}  // namespace

void Sums::add(const std::string& name, int64_t amount) {
  const auto found = std::ranges::find(entries, name, &decltype(entries)::value_type::first);
  (found != entries.end() ? *found : entries.emplace_back(name, 0)).second += amount;
}

int64_t Sums::operator[](const std::string& name) const {
  const auto found = std::ranges::find(entries, name, &decltype(entries)::value_type::first);
  return found != entries.end() ? found->second : 0;
}

std::vector<Cells> variant_table(const std::vector<VariantReport>& variants) {
  SharedRows shared;
  for (const VariantReport& variant : variants) shared.add(variant);
  std::vector<Cells> rows;
  for (const VariantReport& variant : variants) {
    Column column = {{"", variant.name}};
    add_clients(column, variant, shared);
    if (shared.sampled) add_sampler(column, variant.sampler, shared);
    add_trace(column, variant, shared);
    add_rules(column, variant, shared);
    for (size_t row = 0; row < column.size(); ++row) {
      if (row == rows.size()) rows.push_back({column[row].first});
      rows[row].push_back(column[row].second);
    }
  }
  return rows;
}

std::vector<std::string> why_two_counts(std::span<const VariantReport> variants) {
  bool differ = false;
  bool has_loss = false;
  for (const VariantReport& it : variants) {
    if (it.clients.slow_count == it.explanation.slow.request_count) continue;
    differ = true;
    has_loss |= it.explanation.loss.overwritten_count + it.explanation.loss.missing_count != 0;
  }
  std::vector<std::string> reasons;
  if (has_loss)
    reasons.emplace_back("The rings lost records, and the trace counts only whole requests.");
  if (differ) {
    reasons.emplace_back(
        "A client's time runs from when a request was due, so it includes queueing and the "
        "network.");
    reasons.emplace_back("The trace has only the time in the server.");
  }
  return reasons;
}

std::string whose_requests(const VariantReport& variant) {
  if (variant.only_client.empty()) return "";
  return "Only the requests of the first client, " + variant.only_client + ", are counted.";
}

Json sampler_json(const VariantReport::Sampler& sampler) {
  Json profile = Json::object();
  for (const auto& [wait, count] : sampler.profile.entries) profile[wait] = count;
  Json waits = Json::object();
  for (const auto& [wait, count] : sampler.wait_counts.entries) {
    waits[wait] = {{"count", count}, {"seen", sampler.seen_counts[wait]}};
  }
  const auto group_json = [](const VariantReport::SampleGroup& group) {
    Json fields;
    for (const auto& [key, value] : group.fields) {
      fields[key] = std::visit([](const auto& it) { return Json(it); }, value);
    }
    return fields;
  };
  return {{"period_ns", sampler.period_ns},
          {"samples", sampler.sample_count},
          {"profile", profile},
          {"waits", waits},
          {"groups", json_list(sampler.groups, group_json)}};
}

Json failures_json(std::span<const VariantReport> variants) {
  Json failures = Json::array();
  for (const VariantReport& variant : variants) {
    const auto violation = variant.findings.failure();
    if (violation) failures.emplace_back(violation_json(*violation))["variant"] = variant.name;
  }
  return failures;
}

void print_text(const WorkloadReport& report, std::ostream& out) {
  Table table("l" + std::string(report.variants.size(), 'r'));
  for (const Cells& cells : variant_table(report.variants)) table.add_row(cells);
  table.print(out);
  if (const std::string whose = whose_requests(report.variants[0]); !whose.empty())
    out << '\n' << printable(whose) << '\n';
  const std::vector<std::string> reasons = why_two_counts(report.variants);
  if (!reasons.empty()) out << "\nThe two counts of slow requests differ.\n";
  for (const std::string& reason : reasons) out << reason << '\n';
  print_sample_groups(report.variants[0], out);
  out << '\n';
  sim::Findings all = report.variants[0].findings;
  for (const VariantReport& variant : report.variants) {
    for (const auto& [property, detail] : variant.findings.violations()) {
      print_text(Violation{property + " in " + printable(variant.name), detail}, out);
    }
    for (size_t i = 0; i < all.verdicts.size(); ++i)
      all.verdicts[i].merge(variant.findings.verdicts[i]);
  }
  print_text(all, out);
  out << "digest " << format_digest(report.digest) << '\n';
}

void print_json(const WorkloadReport& report, std::ostream& out) {
  print_document({{"digest", format_digest(report.digest)},
                  {"rules", rules_json(report.variants[0].rules)},
                  {"judged_ns", report.variants[0].run_ns},
                  {"failures", failures_json(report.variants)},
                  {"variants", json_list(report.variants, variant_json)}},
                 out);
}

}  // namespace waitlab::report
