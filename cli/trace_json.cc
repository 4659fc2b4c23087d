#include "cli/trace_json.h"

#include "cli/attribute_report.h"
#include "cli/explain_report.h"
#include "cli/json.h"

namespace waitlab::cli {
namespace {

template <typename Item>
std::span<const Item> first_items(const std::vector<Item>& items, size_t limit) {
  return std::span(items).first(std::min(limit, items.size()));
}

Json query_id_json(std::optional<int64_t> query_id) {
  return query_id ? Json(std::to_string(*query_id)) : Json();
}

Json wait_sums_json(std::span<const WaitSum> sums, const NameTable& names) {
  Json list = Json::array();
  for (const WaitSum& sum : sums) {
    list.push_back(
        {{"wait", names[sum.name].label()}, {"calls", sum.calls}, {"total_ns", sum.total_ns}});
  }
  return list;
}

Json statement_json(const StatementProfile& profile, AttributionRule rule, const NameTable& names,
                    const Captions& captions, size_t wait_limit) {
  Json statement = {{"name", captions.statement(profile.bucket, profile.query_id)},
                    {"query_id", query_id_json(profile.query_id)},
                    {"failed", profile.failed},
                    {"executions", profile.execution_count},
                    {"wait_ns", profile.wait_ns}};
  if (rule == AttributionRule::kExact && profile.bucket == Bucket::kStatement) {
    statement["elapsed_ns"] = profile.elapsed_ns;
    statement["uncovered_ns"] = profile.uncovered_ns;
  }
  statement["waits"] = wait_sums_json(first_items(profile.waits, wait_limit), names);
  return statement;
}

Json request_time_json(const RequestTime& time) {
  return {{"latency_ns", time.latency_ns},
          {"server_ns", time.server_ns},
          {"client_ns", time.client_ns},
          {"uncovered_ns", time.uncovered_ns}};
}

Json request_json(const Request& request, const NameTable& names, const Captions& captions,
                  const ExplanationLimits& limits) {
  const RequestBreakdown breakdown = break_down(request);
  const RequestSteps steps = longest_steps(request, limits.steps);
  Json listed = Json::array();
  for (const RequestStep& step : steps.shown) {
    listed.push_back({{"seq", step.wait->seq},
                      {"offset_ns", step.offset_ns},
                      {"wait", names[step.wait->name].label()},
                      {"duration_ns", step.wait->duration_ns()},
                      {"after", step.context(names, captions)}});
  }
  return {{"pid", request.pid},
          {"first_seq", request.rows.front().seq},
          {"last_seq", request.rows.back().seq},
          {"start_ns", request.start_ns},
          {"latency_ns", request.latency_ns()},
          {"uncovered_ns", breakdown.uncovered_ns},
          {"aborted", request.aborted},
          {"dominant", breakdown.dominant ? Json(names[*breakdown.dominant].label()) : Json()},
          {"waits", std::move(listed)},
          {"waits_omitted", steps.omitted_count}};
}

void add_profile_json(Json& document, std::span<const WaitProfile> waits, const NameTable& names) {
  for (const WaitProfile& wait : waits) {
    const std::string label = names[wait.name].label();
    if (wait.dominant_count != 0) document["dominant"][label] = wait.dominant_count;
    document["profile"].push_back({{"wait", label},
                                   {"calls", wait.calls},
                                   {"total_ns", wait.total_ns},
                                   {"slow_calls", wait.slow_calls},
                                   {"slow_ns", wait.slow_ns}});
  }
}

Json charge_json(const AttributeReport& report, const Total& total) {
  const Account& account = total.account;
  const EventName& name = report.trace.names[total.name];
  const bool is_statement = account.bucket == Bucket::kStatement;
  Json charge = Json::object();
  charge["owner_pid"] = account.pid;
  charge["bucket"] =
      is_statement ? std::to_string(account.seq) : std::string(bucket_name(account.bucket));
  charge["statement_seq"] = is_statement ? Json(account.seq) : Json();
  charge["query_id"] = query_id_json(account.query_id);
  charge["phase"] = account.phase == Phase::kNone ? Json() : Json(phase_name(account.phase));
  charge["wait_event_type"] = name.type;
  charge["wait_event"] = name.event;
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

Json ambiguities_json(const AmbiguousPatterns& patterns) {
  Json all = Json::object();
  for (size_t index = 0; index < kAmbiguityCount; ++index) {
    const auto ambiguity = static_cast<Ambiguity>(index);
    const AmbiguousPatterns::Sum& sum = patterns.sum(ambiguity);
    if (sum.calls == 0) continue;
    all[std::string(ambiguity_name(ambiguity))] = {{"calls", sum.calls},
                                                   {"total_ns", sum.total_ns},
                                                   {"statement_ns", sum.statement_ns},
                                                   {"pattern", ambiguity_summary(ambiguity)}};
  }
  return all;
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

Json explanation_json(const Trace& trace, const Explanation& explanation, const Captions& captions,
                      const ExplanationLimits& limits) {
  const LatencySummary& latency = explanation.latency;
  const TimeOutsideRequests& outside = explanation.log.outside;
  const RingLoss& loss = explanation.loss;
  Json document = {{"requests", explanation.all.request_count},
                   {"aborted", explanation.aborted_count},
                   {"over_ns", explanation.over_ns},
                   {"slow", explanation.slow.request_count},
                   {"dominant", Json::object()},
                   {"mostly_uncovered", explanation.mostly_uncovered_count},
                   {"mixed", explanation.mixed_count},
                   {"latency",
                    {{"mean_ns", latency.mean_ns},
                     {"p50_ns", latency.p50_ns},
                     {"p90_ns", latency.p90_ns},
                     {"p99_ns", latency.p99_ns},
                     {"p999_ns", latency.p999_ns},
                     {"max_ns", latency.max_ns}}},
                   {"time",
                    {{"all", request_time_json(explanation.all)},
                     {"slow", request_time_json(explanation.slow)},
                     {"idle_ns", outside.idle_ns},
                     {"between_ns", outside.between_ns},
                     {"unplaced_ns", outside.unplaced_ns}}},
                   {"lost",
                    {{"wrapped_backends", loss.wrapped_backend_count},
                     {"overwritten_records", loss.overwritten_count},
                     {"gaps", loss.gap_count},
                     {"missing_records", loss.missing_count},
                     {"incomplete_requests", explanation.log.incomplete_count}}},
                   {"profile", Json::array()},
                   {"slowest", Json::array()},
                   {"rule", attribution_rule_name(explanation.rule)},
                   {"statements", Json::array()}};
  add_profile_json(document, first_items(explanation.waits, limits.entries), trace.names);
  for (const Request& request : first_items(explanation.log.requests, limits.slowest)) {
    document["slowest"].push_back(request_json(request, trace.names, captions, limits));
  }
  for (const StatementProfile& profile : first_items(explanation.statements, limits.entries)) {
    document["statements"].push_back(
        statement_json(profile, explanation.rule, trace.names, captions, limits.entries));
  }
  return document;
}

void print_explanation_json(const Trace& trace, const Explanation& explanation,
                            size_t slowest_count, std::ostream& out) {
  out << json_text(explanation_json(trace, explanation, Captions(), {.slowest = slowest_count}), 2)
      << '\n';
}

void print_attribute_json(const AttributeReport& report, std::ostream& out) {
  const Attribution& attribution = report.attribution;
  Json summary = {{"rule", attribution_rule_name(attribution.rule)},
                  {"rule_chosen_by", report.rule_was_requested ? "option" : "trace"},
                  {"statement_wait_ns", statement_wait_ns(attribution.totals)}};
  if (report.patterns) summary["ambiguous"] = ambiguities_json(*report.patterns);
  const std::string opening = json_text(summary, 2);
  out << opening.substr(0, opening.rfind('\n'));

  const auto statement = [&](const StatementProfile& profile) {
    return statement_json(profile, attribution.rule, report.trace.names, Captions(), SIZE_MAX);
  };
  stream_json_list("statements", profile_statements(attribution), statement, out);
  if (attribution.rule == AttributionRule::kExact) {
    stream_json_list("executions", attribution.executions, execution_json, out);
  }
  const auto charge = [&](const Total& total) { return charge_json(report, total); };
  stream_json_list("charges", attribution.totals, charge, out);
  out << "\n}\n";
}

}  // namespace waitlab::cli
