// Builds the data that the page's scripts draw. Times in it count from the start of the trace.
#include <absl/strings/str_replace.h>

#include <bit>
#include <sstream>

#include "report/json.h"
#include "report/page/incident.h"
#include "report/page/page.h"
#include "report/page/steps.h"
#include "report/page/timeline.h"

namespace waitlab::report {
namespace {

constexpr size_t kWaitHistogramsMax = 24;
constexpr size_t kRecordBudget = 150'000;

// Bins grow geometrically, 2^precision_bits of them to each doubling.
void count_duration(Histogram& histogram, int64_t duration_ns, int precision_bits) {
  constexpr int64_t kFirstEdgeNs = 1024;
  const int64_t step_ns = std::bit_floor<uint64_t>(duration_ns) >> precision_bits;
  ++histogram.counts[duration_ns < kFirstEdgeNs ? 0 : duration_ns / step_ns * step_ns];
}

// Adds the empty bins between the first and the last, and an empty one to close the last.
Histogram with_empty_bins(Histogram histogram, int precision_bits) {
  if (histogram.counts.empty()) return histogram;
  const int64_t last_ns = histogram.counts.rbegin()->first;
  for (int64_t edge_ns = histogram.counts.begin()->first; edge_ns <= last_ns;) {
    edge_ns += edge_ns == 0 ? 1024 : std::bit_floor<uint64_t>(edge_ns) >> precision_bits;
    histogram.counts.try_emplace(edge_ns);
  }
  return histogram;
}

Json histogram_json(const Histogram& histogram) {
  return {{"title", histogram.title}, {"bins", histogram.counts}};
}

Histogram latency_histogram(const std::vector<Request>& requests) {
  Histogram histogram;
  for (const Request& request : requests) count_duration(histogram, request.latency_ns(), 2);
  return with_empty_bins(histogram, 2);
}

// Over all waits, inside requests or not. The event with the most time comes first.
std::vector<Histogram> wait_histograms(const Trace& trace) {
  std::vector<std::pair<int64_t, Histogram>> events(trace.names.size());
  for (const BackendTrace& backend : trace.backends) {
    for (const Row& row : backend.rows) {
      auto& [total_ns, histogram] = events[row.name];
      if (histogram.title.empty()) histogram.title = trace.names[row.name].label();
      total_ns += row.duration_ns();
      count_duration(histogram, row.duration_ns(), 0);
    }
  }
  std::ranges::stable_sort(events, std::greater(), [](const auto& event) { return event.first; });
  std::vector<Histogram> histograms;
  for (const auto& [total_ns, histogram] : events) {
    if (total_ns != 0) histograms.push_back(with_empty_bins(histogram, 0));
  }
  return histograms;
}

Json lane_json(const OwnerLane& lane) {
  return {{"name", lane.name},
          {"wrong_count", lane.wrong_count},
          {"wrong_ns", lane.wrong_ns},
          {"unknown_ns", lane.unknown_ns}};
}

Json workload_json(const WorkloadReport& report) {
  const VariantReport& shown = report.variants.front();
  const auto exact_json = [&](const WaitProfile& it) -> Json {
    return {
        {"wait", shown.names[it.name].label()}, {"total_ns", it.total_ns}, {"slow_ns", it.slow_ns}};
  };
  return {{"clients_requests", shown.clients.request_count},
          {"clients_slow", shown.clients.slow_count},
          {"two_counts", why_two_counts({&shown, 1})},
          {"whose_requests", whose_requests(shown)},
          {"sampler", sampler_json(shown.sampler)},
          {"exact", json_list(shown.explanation.waits, exact_json)},
          {"table",
           json_list(variant_table(report.variants), [](const Cells& row) { return Json(row); })}};
}

// `data` has the title, the failures and whatever else the recording does not know.
void write_page(const Recording& recording, Json data, std::ostream& out) {
  const Trace& trace = recording.explained.trace;
  const Explanation& explanation = recording.explained.explanation;
  const std::vector<Histogram> waits = wait_histograms(trace);
  const ExplanationLimits limits = {
      .slowest = kListedMax, .steps = 40, .entries = 40, .origin_ns = trace_span(trace).begin_ns};
  std::ostringstream loss;
  print_completeness(recording.explained, loss);
  data.update(
      {{"size", describe_size(trace)},
       {"loss", loss.str()},
       {"summary", explanation_json(recording.explained, limits)},
       {"incident", incident_json(recording.explained, limits.origin_ns)},
       {"statement_count", explanation.statements.size()},
       {"latency_histogram", histogram_json(latency_histogram(explanation.log.requests))},
       {"io_histograms", json_list(recording.io_histograms, histogram_json)},
       {"wait_event_count", waits.size()},
       {"wait_histograms", json_list(first_items(waits, kWaitHistogramsMax), histogram_json)},
       {"lanes", json_list(recording.lanes, lane_json)}});

  // Long or countless names can make a record many times its usual size.
  for (size_t budget = kRecordBudget;; budget /= 2) {
    data["timeline"] = timeline_json(recording, budget);
    // No "<" is left, so that no name can close the script element or open a comment in it.
    const std::string text = absl::StrReplaceAll(json_text(data), {{"<", "\\u003c"}});
    const size_t size = kPageBeforeData.size() + text.size() + kPageAfterData.size();
    if (size > kPageBytesMax && budget != 0) continue;
    out << kPageBeforeData << text << kPageAfterData;
    return;
  }
}

}  // namespace

void write_html(const Recording& recording, const std::string& title, std::ostream& out) {
  write_page(recording, {{"title", title}, {"failures", Json::array()}}, out);
}

void write_html(const RunReport& report, const std::string& title, const std::string& scenario,
                std::ostream& out) {
  std::vector<Violation> violations = report.findings.violations();
  for (const auto& [expected, found] : report.unmet) {
    violations.push_back(
        {"expectation", absl::StrFormat("expected\n%sbut found\n%s", expected, found)});
  }
  write_page(report.recording,
             {{"title", title},
              {"failures", json_list(violations, violation_json)},
              {"scenario", scenario},
              {"notice", report.notice},
              {"steps", steps_json(report.steps)}},
             out);
}

void write_html(const DeathReport& report, const std::string& title, const std::string& scenario,
                std::ostream& out) {
  Violation violation = report.violation;
  for (const std::string& frame : report.stack) violation.detail.append("\nin ").append(frame);
  write_page({},
             {{"title", title},
              {"failures", Json::array({violation_json(violation)})},
              {"scenario", scenario},
              {"notice", report.notice},
              {"steps", steps_json(report.last_steps)}},
             out);
}

void write_html(const WorkloadReport& report, const std::string& title, std::ostream& out) {
  write_page(report.recording.value(),
             {{"title", title + ", " + report.variants.front().name},
              {"failures", failures_json(report.variants)},
              {"workload", workload_json(report)}},
             out);
}

}  // namespace waitlab::report
