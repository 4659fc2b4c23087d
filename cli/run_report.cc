#include "cli/run_report.h"

#include <absl/strings/str_format.h>

#include "cli/json.h"
#include "cli/table.h"
#include "hooks/trace/duration.h"
#include "sim/campaign/outside_rule.h"
#include "sim/scenario/print.h"

namespace waitlab::cli {
namespace {

Json waits_json(const RunReport& report) {
  constexpr std::array kJudgements = {"right", "unknown", "wrong"};
  const Trace& trace = report.judge.trace();
  Json waits = Json::array();
  for (size_t index = 0; !report.rules.empty() && index < report.rules[0].verdict.charges.size();
       ++index) {
    const sim::Charge& first = report.rules[0].verdict.charges[index];
    const Row& row = trace.backends[first.backend].rows[first.row];
    Json wait = {{"pid", trace.backends[first.backend].pid},
                 {"seq", row.seq},
                 {"event", trace.names[row.name].label()},
                 {"duration_ns", row.value},
                 {"truth", report.names.truth(report.judge.truth(first.backend, first.row))}};
    for (const RunReport::RuleResult& rule : report.rules) {
      const sim::Charge& charge = rule.verdict.charges.at(index);
      wait["rules"][rule.name] = {
          {"answer", report.names.account(charge.account)},
          {"judgement", kJudgements[static_cast<size_t>(charge.judgement)]}};
    }
    waits.push_back(std::move(wait));
  }
  return waits;
}

void print_indented(const std::string& lines, const char* sign, std::ostream& out) {
  for (const std::string_view line : sim::split(lines, "\n"))
    out << sign << printable(line) << '\n';
}

}  // namespace

std::string digest_text(uint64_t digest) { return absl::StrFormat("%016x", digest); }

void judge_rules(RunReport& report, const std::string& rule_command) {
  const std::vector<sim::Actor>& actors = report.scenario.actors;
  const auto is_client = [](const sim::Actor& actor) { return actor.is_client; };
  if (!report.judge.can_judge() || std::none_of(actors.begin(), actors.end(), is_client)) return;
  std::vector<sim::NamedRule> rules = {sim::reference_rule()};
  if ((report.run.features & WAITLAB_HAS_SCOPES) != 0) rules.push_back(sim::exact_rule());
  if (!rule_command.empty()) rules.push_back(sim::outside_rule(rule_command));
  for (const sim::NamedRule& rule : rules) {
    report.rules.push_back({rule.name, report.judge.judge(rule)});
  }
}

void print_run_summary(const RunReport& report, std::ostream& out) {
  for (const RunReport::RuleResult& rule : report.rules) {
    const auto amount = [](int64_t ns) { return ns == 0 ? "nothing" : format_duration(ns); };
    out << rule.name << " rule: " << amount(rule.verdict.wrong_ns)
        << " charged to the wrong owner, " << amount(rule.verdict.unknown_ns) << " unattributed\n";
  }
  size_t held_count = 0;
  for (const sim::ExpectationResult& result : report.expectations) {
    held_count += result.holds() ? 1 : 0;
    if (result.holds()) continue;
    out << "FAILED: an expectation does not hold; --update rewrites it\n";
    print_indented(sim::print_expectation(result.expected), "  - ", out);
    print_indented(sim::print_expectation(result.actual), "  + ", out);
  }
  if (held_count != 0) out << count_of(held_count, "expectation") << " met\n";
  if (report.violation) {
    out << "FAILED " << report.violation->name() << ": " << printable(report.violation->detail)
        << '\n';
  } else {
    out << "every invariant holds\n";
  }
  out << "digest " << digest_text(report.run.digest()) << '\n';
}

void print_fatal_failure(const sim::Violation& violation, bool as_json) {
  if (!as_json) {
    std::cout << "FAILED " << violation.name() << ": " << violation.detail << '\n';
    return;
  }
  const Json failure = {{"invariant", violation.name()}, {"detail", violation.detail}};
  print_json(
      {{"digest", nullptr}, {"rules", Json::object()}, {"failures", Json::array({failure})}});
}

void print_run_json(const RunReport& report) {
  Json document = {{"digest", digest_text(report.run.digest())},
                   {"rules", Json::object()},
                   {"failures", Json::array()}};
  for (const RunReport::RuleResult& rule : report.rules) {
    document["rules"][rule.name] = {{"wrong_ns", rule.verdict.wrong_ns},
                                    {"unknown_ns", rule.verdict.unknown_ns}};
  }
  if (report.violation) {
    document["failures"].push_back(
        {{"invariant", report.violation->name()}, {"detail", report.violation->detail}});
  }
  for (const sim::ExpectationResult& result : report.expectations) {
    if (result.holds()) continue;
    document["failures"].push_back(
        {{"invariant", "expectation"},
         {"detail", "expected:\n" + sim::print_expectation(result.expected) + "found:\n" +
                        sim::print_expectation(result.actual)}});
  }
  document["waits"] = waits_json(report);
  print_json(document);
}

}  // namespace waitlab::cli
