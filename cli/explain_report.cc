#include "cli/explain_report.h"

#include <algorithm>
#include <ostream>

#include "absl/strings/str_cat.h"
#include "cli/table.h"
#include "hooks/trace/duration.h"

namespace waitlab::cli {
namespace {

constexpr size_t kProfileLinesMax = 20;
constexpr size_t kStepsShownMax = 12;
constexpr size_t kStatementsShownMax = 20;

std::string share_of_time(int64_t part_ns, const RequestTime& time) {
  return format_percent(static_cast<double>(part_ns), static_cast<double>(time.latency_ns));
}

void print_finding(const Explanation& explanation, const NameTable& names, std::ostream& out) {
  const LatencySummary& latency = explanation.latency;
  out << "Latency: mean " << format_duration(latency.mean_ns) << ", p50 "
      << format_duration(latency.p50_ns) << ", p90 " << format_duration(latency.p90_ns) << ", p99 "
      << format_duration(latency.p99_ns) << ", p99.9 " << format_duration(latency.p999_ns)
      << ", max " << format_duration(latency.max_ns) << ".\n";
  const std::string over = format_duration_exact(explanation.over_ns);
  if (explanation.slow.request_count == 0) {
    out << "No request took over " << over << "; --over sets another threshold.\n";
    return;
  }
  out << count_of(explanation.slow.request_count, "request") << " took over " << over << ". ";
  const auto top = std::ranges::max_element(explanation.waits, {}, &WaitProfile::dominant_count);
  if (top != explanation.waits.end() && top->dominant_count > 0 &&
      top->dominant_count >= explanation.mostly_uncovered_count) {
    out << printable(names[top->name].label()) << " dominates " << format_count(top->dominant_count)
        << " of them.\n";
  } else if (explanation.mostly_uncovered_count > 0) {
    out << "Time that no wait covers dominates " << format_count(explanation.mostly_uncovered_count)
        << " of them.\n";
  } else {
    out << "No single wait dominates any of them.\n";
  }
}

void print_profile(const Explanation& explanation, const NameTable& names, std::ostream& out) {
  Table table({{"wait"},
               {"dominates", Align::kRight},
               {"slow requests", Align::kRight},
               {"all requests", Align::kRight},
               {"calls", Align::kRight},
               {"total", Align::kRight}});
  const auto add = [&](const std::string& label, const WaitProfile& wait) {
    table.add_row({label, wait.dominant_count == 0 ? "" : format_count(wait.dominant_count),
                   share_of_time(wait.slow_ns, explanation.slow),
                   share_of_time(wait.total_ns, explanation.all),
                   wait.calls == 0 ? "" : format_count(wait.calls),
                   format_duration(wait.total_ns)});
  };
  WaitProfile rest;
  for (size_t index = 0; index < explanation.waits.size(); ++index) {
    const WaitProfile& wait = explanation.waits[index];
    if (index < kProfileLinesMax) {
      add(names[wait.name].label(), wait);
      continue;
    }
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
  Table table({{""}, {"", Align::kRight}, {"", Align::kRight}, {""}});
  const auto add_inside = [&](const char* label, int64_t time_ns, const char* note) {
    table.add_row({label, format_duration(time_ns), share_of_time(time_ns, all), note});
  };
  const auto add_outside = [&](const char* label, int64_t time_ns, const char* note) {
    table.add_row({label, format_duration(time_ns), "", note});
  };
  add_inside("server waits", all.server_ns, "");
  add_inside("client, inside a transaction", all.client_ns, "round trips, with locks held");
  add_inside("uncovered", all.uncovered_ns, "CPU, but also the run queue and untimed waits");
  add_outside("idle", outside.idle_ns, "awaiting the next request");
  if (outside.between_ns != 0) {
    add_outside("other waits between requests", outside.between_ns, "");
  }
  if (outside.unplaced_ns != 0) {
    add_outside("waits in no whole request", outside.unplaced_ns,
                "incomplete requests, workers, background");
  }
  out << "\nWhere the time went\n";
  table.print(out, "  ");
}

void print_request(const Request& request, const NameTable& names, const Captions& captions,
                   std::ostream& out) {
  out << "  " << format_duration(request.latency_ns()) << " in "
      << printable(captions.backend(request.pid)) << ", seq " << request.rows.front().seq << " to "
      << request.rows.back().seq << (request.aborted ? ", aborted" : "") << '\n';
  const RequestSteps steps = longest_steps(request, kStepsShownMax);
  Table table({{"", Align::kRight}, {""}, {"", Align::kRight}, {""}});
  for (const RequestStep& step : steps.shown) {
    const std::string context = step.context(names, captions);
    table.add_row({"at " + format_duration(step.offset_ns), names[step.wait->name].label(),
                   format_duration(step.wait->duration_ns()),
                   context.empty() ? "" : "after " + context});
  }
  if (steps.omitted_count != 0) {
    table.add_row({"", "(" + count_of(steps.omitted_count, "shorter wait") + ")",
                   format_duration(steps.omitted_ns)});
  }
  table.add_row({"", "(uncovered)", format_duration(break_down(request).uncovered_ns)});
  table.print(out, "    ");
}

}  // namespace

void print_explanation(const Trace& trace, const Explanation& explanation, const Captions& captions,
                       size_t slowest_count, std::ostream& out) {
  const std::vector<Request>& requests = explanation.log.requests;
  out << count_of(requests.size(), "request");
  if (explanation.aborted_count != 0) {
    out << " (" << format_count(explanation.aborted_count) << " aborted)";
  }
  out << " in " << describe_trace_size(trace) << ".\n";
  if (requests.empty()) {
    out << "A request needs an Idle marker or a transaction's end before it, a TxnCommit or "
           "TxnAbort at its end, and no gap.\n";
  } else {
    print_finding(explanation, trace.names, out);
  }
  out << describe_loss(explanation) << '\n';
  if (!requests.empty()) {
    print_profile(explanation, trace.names, out);
    print_time_split(explanation, out);
  }
  for (size_t index = 0; index < std::min(slowest_count, requests.size()); ++index) {
    if (index == 0) out << "\nSlowest requests\n";
    print_request(requests[index], trace.names, captions, out);
  }
  print_statement_profiles(explanation.statements, explanation.rule, trace.names, captions,
                           kStatementsShownMax, out);
  if (explanation.rule == AttributionRule::kReference && !explanation.statements.empty()) {
    out << "  This rule can blame the wrong statement; waitlab attribute shows where.\n";
  }
}

std::string describe_loss(const Explanation& explanation) {
  const RingLoss& loss = explanation.loss;
  std::string lost;
  if (loss.wrapped_backend_count != 0) {
    lost = absl::StrCat(count_of(loss.overwritten_count, "record"), " before the start of ",
                        count_of(loss.wrapped_backend_count, "backend"));
  }
  if (loss.gap_count != 0) {
    absl::StrAppend(&lost, lost.empty() ? "" : ", and ", count_of(loss.missing_count, "record"),
                    " in ", count_of(loss.gap_count, "gap"));
  }
  std::string text = "The rings lost " + (lost.empty() ? "nothing" : lost) + ".";
  if (explanation.log.incomplete_count != 0) {
    absl::StrAppend(&text,
                    " Left out: ", count_of(explanation.log.incomplete_count, "incomplete request"),
                    ".");
  }
  return text;
}

std::string RequestStep::context(const NameTable& names, const Captions& captions) const {
  if (marker == nullptr) return "";
  const std::string& event = names[marker->name].event;
  if (marker->query_id() == 0) return event;
  return event + " " + captions.statement(Bucket::kStatement, marker->query_id());
}

RequestSteps longest_steps(const Request& request, size_t limit) {
  RequestSteps steps;
  std::vector<RequestStep>& shown = steps.shown;
  const Row* marker = nullptr;
  for (const Row& row : request.rows) {
    if (is_reference_marker(row.kind)) marker = &row;
    if (!row.is_wait()) continue;
    shown.push_back({&row, marker, row.timestamp_ns - row.duration_ns() - request.start_ns});
  }
  if (shown.size() <= limit) return steps;

  std::ranges::stable_sort(shown, std::greater(),
                           [](const RequestStep& step) { return step.wait->duration_ns(); });
  for (; shown.size() > limit; shown.pop_back()) {
    ++steps.omitted_count;
    steps.omitted_ns += shown.back().wait->duration_ns();
  }
  std::ranges::sort(shown, {}, &RequestStep::wait);
  return steps;
}

}  // namespace waitlab::cli
