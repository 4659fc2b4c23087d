// Builds the data that the page's scripts draw. Times in it count from the start of the trace.
#include <bit>
#include <unordered_map>

#include "cli/explain_report.h"
#include "cli/json.h"
#include "cli/page/assets.h"
#include "cli/page/page.h"
#include "cli/page/timeline.h"
#include "cli/trace_json.h"

namespace waitlab::cli {
namespace {

constexpr ExplanationLimits kPageLimits = {.slowest = 25, .steps = 40, .entries = 40};
constexpr size_t kWaitHistogramsMax = 24;

// Rows refer to text by index, which keeps the page small.
class PageStrings {
 public:
  size_t index(const std::string& text) {
    const auto [entry, is_new] = indexes_.try_emplace(text, indexes_.size());
    if (is_new) list_.push_back(text);
    return entry->second;
  }
  Json take() { return std::move(list_); }

 private:
  std::unordered_map<std::string, size_t> indexes_;
  Json list_ = Json::array();
};

// Counts durations in bins that grow geometrically, 2^precision_bits of them to each doubling.
class LogHistogram {
 public:
  explicit LogHistogram(int precision_bits) : precision_bits_(precision_bits) {}

  void add(int64_t duration_ns) {
    constexpr int64_t kFirstEdgeNs = 1024;
    const int64_t step_ns = step_at(duration_ns);
    ++counts_[duration_ns < kFirstEdgeNs ? 0 : duration_ns / step_ns * step_ns];
  }

  // With the empty bins between the first and the last, and an empty one to close the last.
  [[nodiscard]] std::vector<PageHistogram::Bin> bins() const {
    std::vector<PageHistogram::Bin> result;
    if (counts_.empty()) return result;
    int64_t lower_ns = counts_.begin()->first;
    for (; lower_ns <= counts_.rbegin()->first;
         lower_ns += lower_ns == 0 ? 1024 : step_at(lower_ns)) {
      const auto found = counts_.find(lower_ns);
      result.push_back({lower_ns, found == counts_.end() ? 0 : found->second});
    }
    result.push_back({lower_ns, 0});
    return result;
  }

 private:
  [[nodiscard]] int64_t step_at(int64_t duration_ns) const {
    const uint64_t step_ns = std::bit_floor(static_cast<uint64_t>(duration_ns)) >> precision_bits_;
    return std::max<int64_t>(1, static_cast<int64_t>(step_ns));
  }

  int precision_bits_;
  std::map<int64_t, uint64_t> counts_;
};

Json histogram_json(const PageHistogram& histogram) {
  Json bins = Json::array();
  for (const PageHistogram::Bin& bin : histogram.bins) {
    bins.push_back(Json::array({bin.lower_ns, bin.count}));
  }
  return {{"title", histogram.title}, {"bins", std::move(bins)}};
}

Json latency_histogram_json(const Explanation& explanation) {
  LogHistogram histogram(2);
  for (const Request& request : explanation.log.requests) histogram.add(request.latency_ns());
  return histogram_json({.bins = histogram.bins()});
}

// Over all waits, inside requests or not, for the events with the most time.
void add_wait_histograms(Json& data, const Trace& trace) {
  struct Event {
    NameId name = 0;
    int64_t total_ns = 0;
    LogHistogram histogram{0};
  };
  std::vector<Event> events(trace.names.size());
  for (const BackendTrace& backend : trace.backends) {
    for (const Row& row : backend.rows) {
      if (!row.is_wait()) continue;
      Event& event = events[row.name];
      event.name = row.name;
      event.total_ns += row.duration_ns();
      event.histogram.add(row.duration_ns());
    }
  }
  std::erase_if(events, [](const Event& event) { return event.total_ns == 0; });
  std::ranges::stable_sort(events, std::greater(), &Event::total_ns);
  data["wait_event_count"] = events.size();
  Json list = Json::array();
  for (const Event& event : std::span(events).first(std::min(events.size(), kWaitHistogramsMax))) {
    list.push_back(histogram_json({trace.names[event.name].label(), event.histogram.bins()}));
  }
  data["wait_histograms"] = std::move(list);
}

// tracks.js unpacks this. Each row is [time since the previous row, name, duration or -1 for a
// marker, records skipped before it], then a marker's statement, or a wait's owner and mark in
// each lane.
Json rows_json(const Page& page, const Timeline& timeline, const BackendTimeline& line,
               PageStrings& strings) {
  Json packed = Json::array();
  int64_t previous_ns = timeline.span.begin_ns;
  const Row* previous = nullptr;
  for (const Row* row : line.rows) {
    packed.push_back(row->timestamp_ns - std::exchange(previous_ns, row->timestamp_ns));
    const EventName& name = page.trace.names[row->name];
    packed.push_back(strings.index(row->is_wait() ? name.label() : name.event));
    packed.push_back(row->is_wait() ? row->duration_ns() : -1);
    packed.push_back(previous == nullptr ? 0 : static_cast<uint64_t>(row->seq) - previous->seq - 1);
    previous = row;
    if (!row->is_wait()) {
      packed.push_back(strings.index(
          row->query_id() == 0 ? ""
                               : page.captions.statement(Bucket::kStatement, row->query_id())));
      continue;
    }
    for (const OwnerLane& lane : page.lanes) {
      const OwnerLane::Answer answer = lane.answer(*line.backend, *row);
      packed.push_back(strings.index(answer.owner));
      packed.push_back(static_cast<int>(answer.mark));
    }
  }
  return packed;
}

Json backend_json(const Page& page, const Timeline& timeline, const BackendTimeline& line,
                  PageStrings& strings) {
  Json slices = Json::array();
  for (const TimeSlice& slice : line.slices) {
    slices.push_back(strings.index(slice.longest ? page.trace.names[*slice.longest].label() : ""));
    slices.push_back(slice.percent);
    slices.push_back(slice.wrong_lanes);
  }
  return {{"pid", line.backend->pid},
          {"name", page.captions.backend(line.backend->pid)},
          {"first_seq", std::to_string(line.rows.empty() ? 0 : line.rows.front()->seq)},
          {"rows", rows_json(page, timeline, line, strings)},
          {"slices", std::move(slices)},
          {"requests", Json::array()}};
}

// As [start, latency], for the requests that end in a window, and slow ones while there is room.
void add_requests(Json& backends, const Page& page, const Timeline& timeline, size_t room) {
  std::map<int32_t, Json*> lists;
  for (Json& backend : backends) lists[backend["pid"].get<int32_t>()] = &backend["requests"];
  for (const Request& request : page.explanation.log.requests) {
    const auto list = lists.find(request.pid);
    if (list == lists.end()) continue;
    const auto window =
        std::ranges::lower_bound(timeline.windows, request.end_ns, {}, &TimeRange::end_ns);
    if (window == timeline.windows.end() || window->begin_ns > request.end_ns) {
      if (request.latency_ns() <= page.explanation.over_ns || room == 0) continue;
      --room;
    }
    list->second->push_back(request.start_ns - timeline.span.begin_ns);
    list->second->push_back(request.latency_ns());
  }
}

void add_lanes(Json& data, const Page& page, const Timeline& timeline) {
  data["lanes"] = Json::array();
  for (size_t lane = 0; lane < page.lanes.size(); ++lane) {
    const LaneScore& score = timeline.scores[lane];
    data["lanes"].push_back({{"name", page.lanes[lane].name},
                             {"wrong_count", score.wrong_count},
                             {"wrong_ns", score.wrong_ns},
                             {"unknown_ns", score.unknown_ns}});
  }
  data["longest_wrong"] = Json::array();
  for (const WrongCharge& charge : timeline.longest_wrong) {
    Json answers = Json::array();
    for (const OwnerLane& lane : page.lanes) {
      const OwnerLane::Answer answer = lane.answer(*charge.backend, *charge.wait);
      answers.push_back({{"owner", answer.owner}, {"mark", static_cast<int>(answer.mark)}});
    }
    data["longest_wrong"].push_back({{"pid", charge.backend->pid},
                                     {"wait", page.trace.names[charge.wait->name].label()},
                                     {"end_ns", charge.wait->timestamp_ns - timeline.span.begin_ns},
                                     {"duration_ns", charge.wait->duration_ns()},
                                     {"answers", std::move(answers)}});
  }
}

void add_timeline(Json& data, const Page& page, const TimelineBudget& budget) {
  const Timeline timeline = build_timeline(page, budget);
  const int64_t origin_ns = timeline.span.begin_ns;
  PageStrings strings;
  Json backends = Json::array();
  for (const BackendTimeline& line : timeline.backends) {
    backends.push_back(backend_json(page, timeline, line, strings));
  }
  add_requests(backends, page, timeline, budget.records / 8);
  Json windows = Json::array();
  for (const TimeRange& window : timeline.windows) {
    windows.push_back(Json::array({window.begin_ns - origin_ns, window.end_ns - origin_ns}));
  }
  data["timeline"] = {{"span_ns", timeline.span.end_ns - origin_ns},
                      {"slice_ns", timeline.slice_ns},
                      {"complete", timeline.complete},
                      {"backend_count", page.trace.backends.size()},
                      {"windows", std::move(windows)},
                      {"strings", strings.take()},
                      {"backends", std::move(backends)}};
  add_lanes(data, page, timeline);
}

// No "<" is left, so that no name can close the script element or open a comment in it.
std::string page_around(const Json& data) {
  std::string html(kPageBeforeData);
  for (const char letter : json_text(data)) {
    if (letter == '<') {
      html += "\\u003c";
    } else {
      html += letter;
    }
  }
  return html.append(kPageAfterData);
}

}  // namespace

std::string render_html(const Page& page) {
  Json data = {
      {"title", page.title},
      {"size", describe_trace_size(page.trace)},
      {"loss", describe_loss(page.explanation)},
      {"summary", explanation_json(page.trace, page.explanation, page.captions, kPageLimits)},
      {"statement_count", page.explanation.statements.size()},
      {"latency_histogram", latency_histogram_json(page.explanation)},
      {"io_histograms", Json::array()}};
  const int64_t origin_ns = trace_span(page.trace).begin_ns;
  for (Json& request : data["summary"]["slowest"]) {
    request["start_ns"] = request["start_ns"].get<int64_t>() - origin_ns;
  }
  for (const PageHistogram& histogram : page.io_histograms) {
    data["io_histograms"].push_back(histogram_json(histogram));
  }
  add_wait_histograms(data, page.trace);

  // Long or countless names can make a record many times its usual size.
  for (TimelineBudget budget;; budget.records /= 2, budget.slices /= 2) {
    add_timeline(data, page, budget);
    std::string html = page_around(data);
    if (html.size() <= kPageBytesMax || budget.records == 0) return html;
  }
}

}  // namespace waitlab::cli
