#include "report/explain_report.h"

#include "report/json.h"
#include "report/text.h"

namespace waitlab::report {
namespace {

constexpr size_t kProfileLinesMax = 20;
constexpr size_t kStatementsShownMax = 20;

// The statement of a request is the one in which it waited longest.
int64_t worst_moment(const Request& request) {
  const Row& longest = *std::ranges::max_element(request.rows, {}, &Row::duration_ns);
  return longest.duration_ns() != 0 ? longest.timestamp_ns
                                    : request.start_ns + request.latency_ns() / 2;
}

// The server counts just before its last read, so the file may have a few more.
uint64_t lost_request_count(const ExplainReport& report, const TraceNotes::End& totals) {
  return totals.request_count -
         std::min(totals.request_count, report.explanation.all.request_count);
}

// What the rings lost and which requests that left out, in a sentence or two.
std::string describe_loss(const Explanation& explanation) {
  const RingLoss& loss = explanation.loss;
  std::string lost;
  if (loss.wrapped_backend_count != 0) {
    lost = count_of(loss.overwritten_count, "record") + " before the start of " +
           count_of(loss.wrapped_backend_count, "backend");
  }
  if (loss.gap_count != 0) {
    lost += (lost.empty() ? "" : ", and ") + count_of(loss.missing_count, "record") + " in " +
            count_of(loss.gap_count, "gap");
  }
  const uint64_t cut_count = explanation.log.incomplete_count;
  return (lost.empty() ? "These rings have no gap." : "The rings lost " + lost + ".") +
         (cut_count == 0 ? "" : " Left out: " + count_of(cut_count, "incomplete request") + ".");
}

struct RequestStep {
  const Row* wait = nullptr;
  int64_t offset_ns = 0;  // From the request's start to the wait's.
  // The last reference marker, as "ExecStart query 7". That is where the wait lies, which is not a
  // claim about its owner.
  std::string after;
};

struct RequestSteps {
  std::vector<RequestStep> shown;  // In the order in which they happened.
  size_t omitted_count = 0;
  int64_t omitted_ns = 0;
};

RequestSteps longest_steps(const ExplainReport& report, const Request& request, size_t limit) {
  RequestSteps steps;
  std::vector<RequestStep>& shown = steps.shown;
  std::string after;
  for (const Row& row : request.rows) {
    if (row.is_wait()) {
      shown.push_back({&row, row.timestamp_ns - row.duration_ns() - request.start_ns, after});
    } else if (is_reference_marker(row.kind)) {
      after = report.trace.names[row.name].event;
      if (row.value != 0) after += " " + report.captions.statement(Bucket::kStatement, row.value);
    }
  }
  for (const Tally& dropped : request.dropped_waits) {
    steps.omitted_count += dropped.calls;
    steps.omitted_ns += dropped.total_ns;
  }
  std::ranges::stable_sort(shown, std::greater(),
                           [](const RequestStep& step) { return step.wait->duration_ns(); });
  for (; shown.size() > limit; shown.pop_back()) {
    ++steps.omitted_count;
    steps.omitted_ns += shown.back().wait->duration_ns();
  }
  std::ranges::sort(shown, {}, &RequestStep::wait);
  return steps;
}

void print_finding(const ExplainReport& report, std::ostream& out) {
  const Explanation& explanation = report.explanation;
  const NameTable& names = report.trace.names;
  const LatencySummary& latency = explanation.latency;
  out << "Latency: mean " << format_duration(latency.mean_ns) << ", p50 "
      << format_duration(latency.p50_ns) << ", p90 " << format_duration(latency.p90_ns) << ", p99 "
      << format_duration(latency.p99_ns) << ", p99.9 " << format_duration(latency.p999_ns)
      << ", max " << format_duration(latency.max_ns) << ".\n";
  const std::string over = format_duration_exact(explanation.over_ns);
  if (explanation.slow.request_count == 0) {
    out << (report.incident.stuck.empty()
                ? "No request took over " + over + "; --over sets another threshold.\n"
                : "Those that ended took " + over + " at most.\n");
    return;
  }
  out << count_of(explanation.slow.request_count, "request") << " took over " << over << ". ";
  const uint64_t uncovered_count = explanation.mostly_uncovered_count;
  const auto top = std::ranges::max_element(explanation.waits, {}, &WaitProfile::dominant_count);
  const uint64_t top_count = top == explanation.waits.end() ? 0 : top->dominant_count;
  if (top_count == 0 && uncovered_count == 0) {
    out << "No single wait dominates any of them.\n";
    return;
  }
  out << (top_count >= uncovered_count ? printable(names[top->name].label())
                                       : "Time that no wait covers")
      << " dominates " << format_count(std::max(top_count, uncovered_count)) << " of them.\n";
}

void print_profile(const Explanation& explanation, const NameTable& names, std::ostream& out) {
  Table table("lrrrrr", {"wait", "dominates", "slow requests", "all requests", "calls", "total"});
  const auto add = [&](const std::string& label, const WaitProfile& wait) {
    table.add_row({label, wait.dominant_count == 0 ? "" : format_count(wait.dominant_count),
                   format_percent(wait.slow_ns, explanation.slow.latency_ns),
                   format_percent(wait.total_ns, explanation.all.latency_ns),
                   wait.calls == 0 ? "" : format_count(wait.calls),
                   format_duration(wait.total_ns)});
  };
  const std::span<const WaitProfile> shown = first_items(explanation.waits, kProfileLinesMax);
  for (const WaitProfile& wait : shown) add(names[wait.name].label(), wait);
  WaitProfile rest;
  for (const WaitProfile& wait : std::span(explanation.waits).subspan(shown.size())) {
    rest.calls += wait.calls;
    rest.total_ns += wait.total_ns;
    rest.slow_ns += wait.slow_ns;
    rest.dominant_count += wait.dominant_count;
  }
  if (rest.calls != 0) add("(other waits)", rest);
  add("(uncovered)", {.total_ns = explanation.all.uncovered_ns,
                      .slow_ns = explanation.slow.uncovered_ns,
                      .dominant_count = explanation.mostly_uncovered_count});
  if (explanation.mixed_count != 0) {
    table.add_row({"(nothing reaches half)", format_count(explanation.mixed_count)});
  }
  out << "\nShare of request time; a wait dominates a slow request if it takes half or more\n";
  table.print(out, "  ");
}

void print_time_split(const Explanation& explanation, std::ostream& out) {
  const RequestTime& all = explanation.all;
  const TimeOutsideRequests& outside = explanation.log.outside;
  Table table("lrrl");
  const auto add_inside = [&](const char* label, int64_t time_ns, const char* note) {
    table.add_row({label, format_duration(time_ns), format_percent(time_ns, all.latency_ns), note});
  };
  add_inside("server waits", all.server_ns, "");
  add_inside("client, inside a transaction", all.client_ns, "round trips, with locks held");
  add_inside("uncovered", all.uncovered_ns, "CPU, but also the run queue and untimed waits");
  table.add_row({"idle", format_duration(outside.idle_ns), "", "awaiting the next request"});
  if (outside.between_ns != 0) {
    table.add_row({"other waits between requests", format_duration(outside.between_ns)});
  }
  if (outside.unplaced_ns != 0) {
    table.add_row({"waits in no whole request", format_duration(outside.unplaced_ns), "",
                   "incomplete requests, workers, background"});
  }
  table.print(out << "\nWhere the time went\n", "  ");
}

void print_request(const ExplainReport& report, const Request& request, std::ostream& out) {
  const IncidentReport incident = incident_of(report);
  const std::string when = incident.when(request.start_ns);
  const std::string sql = incident.sql(request.pid, worst_moment(request));
  out << "  " << format_duration(request.latency_ns()) << " in "
      << printable(incident.who(request.pid, request.start_ns))
      << (when.empty() ? "" : " at " + when) << ", seq " << request.rows.front().seq << " to "
      << request.rows.back().seq << (request.aborted ? ", aborted" : "") << '\n';
  if (!sql.empty()) out << "    " << printable(sql) << '\n';
  const RequestSteps steps = longest_steps(report, request, kStepsShownMax);
  Table table("rlrl");
  for (const RequestStep& step : steps.shown) {
    const Blockage* blockage = report.incident.blockage_of(request.pid, *step.wait);
    const std::string after = step.after.empty() ? "" : "after " + step.after;
    table.add_row({"at " + format_duration(step.offset_ns),
                   report.trace.names[step.wait->name].label(), format_duration(step.wait->value),
                   blockage != nullptr ? incident.cause(*blockage) : after});
  }
  if (steps.omitted_count != 0) {
    table.add_row({"", "(" + count_of(steps.omitted_count, "shorter wait") + ")",
                   format_duration(steps.omitted_ns)});
  }
  table.add_row({"", "(uncovered)", format_duration(break_down(request).uncovered_ns)});
  table.print(out, "    ");
}

Json request_time_json(const RequestTime& time) {
  return {{"latency_ns", time.latency_ns},
          {"server_ns", time.server_ns},
          {"client_ns", time.client_ns},
          {"uncovered_ns", time.uncovered_ns}};
}

Json request_json(const ExplainReport& report, const Request& request,
                  const ExplanationLimits& limits) {
  const NameTable& names = report.trace.names;
  const RequestBreakdown breakdown = break_down(request);
  const RequestSteps steps = longest_steps(report, request, limits.steps);
  const IncidentReport incident = incident_of(report);
  const auto step_json = [&](const RequestStep& step) {
    Json json = {{"seq", step.wait->seq},
                 {"offset_ns", step.offset_ns},
                 {"wait", names[step.wait->name].label()},
                 {"duration_ns", step.wait->duration_ns()},
                 {"after", step.after}};
    const Blockage* blockage = report.incident.blockage_of(request.pid, *step.wait);
    if (blockage != nullptr) json["lock"] = incident.blockage_json(*blockage);
    return json;
  };
  Json json = {{"pid", request.pid},
               {"first_seq", request.rows.front().seq},
               {"last_seq", request.rows.back().seq},
               {"start_ns", request.start_ns - limits.origin_ns},
               {"latency_ns", request.latency_ns()},
               {"uncovered_ns", breakdown.uncovered_ns},
               {"aborted", request.aborted},
               {"dominant", breakdown.dominant ? Json(names[*breakdown.dominant].label()) : Json()},
               {"waits", json_list(steps.shown, step_json)},
               {"waits_omitted", steps.omitted_count}};
  if (!incident.notes.recordings.empty()) {
    json["started_at"] = incident.when(request.start_ns);
    incident.add_backend_json(json, request.pid, worst_moment(request));
  }
  return json;
}

void add_incident(ExplainReport& report, TraceSource& trace) {
  const TraceNotes& notes = incident_of(report).notes;
  IncidentScan scan(notes, report.trace.names);
  trace.scan(scan);
  report.incident = std::move(scan).finish(report.explanation.over_ns);
  report.captions = captions_from(notes);
}

}  // namespace

IncidentReport incident_of(const ExplainReport& report) {
  static const TraceNotes kNoNotes;
  return {report.trace.notes ? *report.trace.notes : kNoNotes, report.incident, report.trace.names,
          report.captions};
}

ExplainReport build_explain_report(Trace trace, int64_t over_ns) {
  Explanation explanation = explain_trace(trace, over_ns);
  ExplainReport report = {std::move(trace), std::move(explanation)};
  TraceInMemory source(report.trace);
  add_incident(report, source);
  return report;
}

ExplainReport build_brief_explain_report(SpooledTrace& trace, const ExplainOptions& options) {
  ExplainReport report = {{.names = trace.names(), .notes = trace.notes()},
                          explain_source(trace, options)};
  add_incident(report, trace);
  return report;
}

void print_text(const ExplainReport& report, size_t slowest_count, std::ostream& out) {
  const auto& [trace, explanation, captions, found] = report;
  const IncidentReport incident = incident_of(report);
  const std::vector<Request>& requests = explanation.log.requests;
  incident.print_recordings(out);
  out << count_of(explanation.all.request_count, "request");
  if (explanation.aborted_count != 0) {
    out << " (" << format_count(explanation.aborted_count) << " aborted)";
  }
  out << " in " << describe_size(explanation.size) << ".\n";
  if (explanation.all.request_count == 0) {
    out << "A request needs an Idle marker or a transaction's end before it, a TxnCommit or "
           "TxnAbort at its end, and no gap.\n";
  } else {
    print_finding(report, out);
  }
  if (const std::vector<StuckRequest>& stuck = report.incident.stuck; !stuck.empty()) {
    out << count_of(stuck.size(), "request") << (stuck.size() == 1 ? " is" : " are")
        << " still stuck, for up to " << format_duration(stuck.front().age_ns) << " so far.\n";
  }
  print_completeness(report, out);
  incident.print_stuck(out);
  incident.print_blockers(out);
  if (explanation.all.request_count != 0) {
    print_profile(explanation, trace.names, out);
    print_time_split(explanation, out);
    if (slowest_count != 0) out << "\nSlowest requests\n";
  }
  for (const Request& it : first_items(requests, slowest_count)) print_request(report, it, out);
  std::vector<StatementProfile> statements = explanation.statements;
  if (!found.background.empty()) {
    std::erase_if(statements, [](const auto& it) { return it.bucket == Bucket::kBackground; });
  }
  print_statements(statements, explanation.rule, trace.names, captions, kStatementsShownMax, out);
  if (explanation.rule == AttributionRule::kReference && !explanation.statements.empty()) {
    out << "  This rule can blame the wrong statement; waitlab attribute shows where.\n";
  }
  incident.print_background(out);
}

void print_json(const ExplainReport& report, size_t slowest_count, std::ostream& out) {
  print_document(explanation_json(report, {.slowest = slowest_count}), out);
}

Json explanation_json(const ExplainReport& report, const ExplanationLimits& limits) {
  const auto& [trace, explanation, captions, found] = report;
  const IncidentReport incident = incident_of(report);
  Json document = requests_json(explanation, trace.names, limits.entries);
  document["slowest"] =
      json_list(first_items(explanation.log.requests, limits.slowest),
                [&](const Request& it) { return request_json(report, it, limits); });
  document["rule"] = attribution_rule_name(explanation.rule);
  Json& statements = document["statements"] = Json::array();
  for (const StatementProfile& it : first_items(explanation.statements, limits.entries)) {
    statements += statement_json(it, explanation.rule, trace.names, captions, limits.entries);
    const auto example = incident.notes.queries.find(it.query_id.value_or(0));
    if (example != incident.notes.queries.end()) statements.back()["sql"] = example->second;
  }
  incident.add_json(document, limits.entries);
  if (const std::optional<TraceNotes::End> totals = incident.notes.totals()) {
    document["lost"].update({{"requests", lost_request_count(report, *totals)},
                             {"records", totals->lost_record_count},
                             {"notes", totals->lost_note_count}});
  }
  return document;
}

Json requests_json(const Explanation& explanation, const NameTable& names, size_t wait_limit) {
  const LatencySummary& latency = explanation.latency;
  const TimeOutsideRequests& outside = explanation.log.outside;
  const RingLoss& loss = explanation.loss;
  Json dominant = Json::object();
  Json profile = Json::array();
  for (const WaitProfile& wait : first_items(explanation.waits, wait_limit)) {
    if (wait.dominant_count != 0) dominant[names[wait.name].label()] = wait.dominant_count;
    profile.push_back({{"wait", names[wait.name].label()},
                       {"calls", wait.calls},
                       {"total_ns", wait.total_ns},
                       {"slow_calls", wait.slow_calls},
                       {"slow_ns", wait.slow_ns}});
  }
  return {{"requests", explanation.all.request_count},
          {"aborted", explanation.aborted_count},
          {"over_ns", explanation.over_ns},
          {"slow", explanation.slow.request_count},
          {"dominant", dominant},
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
          {"profile", profile}};
}

void print_completeness(const ExplainReport& report, std::ostream& out) {
  const TraceNotes& notes = incident_of(report).notes;
  if (const std::optional<TraceNotes::End> totals = notes.totals()) {
    out << "The server ended " << count_of(totals->request_count, "request")
        << "; missing here or not whole: " << format_count(lost_request_count(report, *totals))
        << ". It lost " << count_of(totals->lost_record_count, "record") << " and "
        << count_of(totals->lost_note_count, "note") << ".\n";
    return;
  }
  out << describe_loss(report.explanation) << '\n';
  if (!notes.recordings.empty()) {
    out << "The recording was cut short, so it cannot say what else it lost.\n";
  } else if (report.trace.notes) {
    out << "A ring that was reused or not exported leaves no sign; waitlab record misses none.\n";
  }
}

}  // namespace waitlab::report
