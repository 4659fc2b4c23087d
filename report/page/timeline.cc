#include "report/page/timeline.h"

#include <algorithm>
#include <set>

#include "hooks/attribute/markers.h"
#include "report/json.h"

namespace waitlab::report {
namespace {

constexpr size_t kBackendsDrawnMax = 200;
constexpr size_t kSlicesPerBackendMax = 4000;
constexpr size_t kWrongChargesMax = 25;
constexpr size_t kWindowRequestsMax = 2000;

// A wait, by its indexes in the trace.
struct WaitPlace {
  size_t backend = 0;
  size_t row = 0;
};

struct Timeline {
  TimeRange span;
  bool complete = true;            // Every record of the backends below is there.
  std::vector<size_t> backends;    // Their indexes in the trace, in order.
  std::vector<TimeRange> windows;  // Where single records are kept. Sorted and disjoint.
  int64_t slice_ns = 1;            // Unless it is complete, all of it is summed up in such slices.
  std::vector<WaitPlace> wrong;    // The longest waits that some lane gets wrong, longest first.
};

// The rows that end in `range`, and the next one, which may have begun in it.
std::span<const Row> rows_around(const BackendTrace& backend, TimeRange range) {
  const std::vector<Row>& rows = backend.rows;
  const auto first = std::ranges::lower_bound(rows, range.begin_ns, {}, &Row::timestamp_ns);
  const auto last =
      std::ranges::upper_bound(first, rows.end(), range.end_ns, {}, &Row::timestamp_ns);
  return {first, last == rows.end() ? last : last + 1};
}

// Bit n: lane n is wrong about this wait.
uint32_t wrong_lanes(const Recording& recording, WaitPlace place) {
  uint32_t bits = 0;
  for (size_t lane = 0; lane < recording.lanes.size(); ++lane) {
    const Judgement judgement = recording.lanes[lane].answers[place.backend][place.row].judgement;
    if (judgement == Judgement::kWrong) bits |= 1U << lane;
  }
  return bits;
}

std::vector<WaitPlace> longest_wrong(const Recording& recording) {
  const std::vector<BackendTrace>& backends = recording.explained.trace.backends;
  std::vector<WaitPlace> wrong;
  for (size_t backend = 0; backend < backends.size(); ++backend) {
    for (size_t row = 0; row < backends[backend].rows.size(); ++row) {
      if (wrong_lanes(recording, {backend, row}) != 0) wrong.push_back({backend, row});
    }
  }
  std::ranges::stable_sort(wrong, std::greater(),
                           [&](WaitPlace it) { return backends[it.backend].rows[it.row].value; });
  wrong.resize(std::min(wrong.size(), kWrongChargesMax));
  return wrong;
}

// Those with wrong charges and the slowest requests come first, then the lowest pids.
std::vector<size_t> choose_backends(const ExplainReport& report, const Timeline& timeline) {
  const std::vector<BackendTrace>& backends = report.trace.backends;
  std::set<size_t> chosen;
  const auto want = [&](size_t backend) {
    if (chosen.size() < kBackendsDrawnMax) chosen.insert(backend);
  };
  for (const WaitPlace& place : timeline.wrong) want(place.backend);
  for (const Request& request : report.explanation.log.requests) {
    want(std::ranges::lower_bound(backends, request.pid, {}, &BackendTrace::pid) -
         backends.begin());
  }
  for (size_t backend = 0; backend < backends.size(); ++backend) want(backend);
  return {chosen.begin(), chosen.end()};
}

// Each window spans all backends, because the cause of a wait is usually in another one.
std::vector<TimeRange> choose_windows(const ExplainReport& report, const Timeline& timeline,
                                      size_t budget) {
  const std::vector<BackendTrace>& backends = report.trace.backends;
  std::vector<TimeRange> windows;
  const auto try_window = [&](TimeRange range, size_t allowance) {
    const int64_t margin_ns = range.end_ns / 4 - range.begin_ns / 4;
    range = {std::max(timeline.span.begin_ns, range.begin_ns - margin_ns),
             std::min(timeline.span.end_ns, range.end_ns + margin_ns)};
    size_t cost = 0;
    for (const size_t index : timeline.backends) cost += rows_around(backends[index], range).size();
    if (cost > allowance) return;
    budget -= cost;
    windows.push_back(range);
  };
  for (const auto [backend, row] : timeline.wrong) {
    try_window(range_of(backends[backend].rows[row]), budget / 8);
  }
  for (const Request& request : first_items(report.explanation.log.requests, kWindowRequestsMax)) {
    try_window({request.start_ns, request.end_ns}, budget);
  }

  std::ranges::sort(windows, {}, &TimeRange::begin_ns);
  std::vector<TimeRange> merged;
  for (const TimeRange& window : windows) {
    if (merged.empty() || window.begin_ns > merged.back().end_ns) merged.push_back(window);
    merged.back().end_ns = std::max(merged.back().end_ns, window.end_ns);
  }
  return merged;
}

Timeline choose_timeline(const Recording& recording, size_t record_budget) {
  const Trace& trace = recording.explained.trace;
  Timeline timeline = {.span = trace_span(trace), .wrong = longest_wrong(recording)};
  timeline.backends = choose_backends(recording.explained, timeline);
  size_t record_count = 0;
  for (const size_t index : timeline.backends) record_count += trace.backends[index].rows.size();
  timeline.complete = record_count <= record_budget;
  timeline.windows = timeline.complete
                         ? std::vector{timeline.span}
                         : choose_windows(recording.explained, timeline, record_budget);
  if (timeline.complete) return timeline;
  const auto slice_count = static_cast<int64_t>(std::clamp<size_t>(
      record_budget * 2 / 3 / timeline.backends.size(), 2, kSlicesPerBackendMax));
  timeline.slice_ns = (timeline.span.end_ns - timeline.span.begin_ns) / slice_count + 1;
  return timeline;
}

class TimelinePacker {
 public:
  TimelinePacker(const Recording& recording, size_t record_budget)
      : recording_(recording),
        trace_(recording.explained.trace),
        timeline_(choose_timeline(recording, record_budget)),
        origin_ns_(timeline_.span.begin_ns) {
    pack_requests(record_budget / 8);
  }

  Json pack() {
    Json backends = json_list(timeline_.backends, [&](size_t it) { return backend_json(it); });
    const auto window_json = [&](TimeRange it) {
      return Json{it.begin_ns - origin_ns_, it.end_ns - origin_ns_};
    };
    return {
        {"span_ns", timeline_.span.end_ns - origin_ns_},
        {"slice_ns", timeline_.slice_ns},
        {"complete", timeline_.complete},
        {"backend_count", trace_.backends.size()},
        {"windows", json_list(timeline_.windows, window_json)},
        {"longest_wrong", json_list(timeline_.wrong, [&](WaitPlace it) { return wrong_json(it); })},
        {"strings", strings_},
        {"backends", std::move(backends)}};
  }

 private:
  using Packed = std::vector<int64_t>;

  // Rows refer to text by index, which keeps the page small.
  int64_t index_of(const std::string& text) {
    const auto [entry, is_new] = indexes_.try_emplace(text, strings_.size());
    if (is_new) strings_.push_back(text);
    return entry->second;
  }

  // As [start, latency], for the requests that end in a window, and slow ones while there is room.
  void pack_requests(size_t room) {
    const Explanation& explanation = recording_.explained.explanation;
    for (const size_t backend : timeline_.backends) requests_[trace_.backends[backend].pid] = {};
    for (const Request& request : explanation.log.requests) {
      if (!requests_.contains(request.pid)) continue;
      const auto window =
          std::ranges::lower_bound(timeline_.windows, request.end_ns, {}, &TimeRange::end_ns);
      if (window == timeline_.windows.end() || window->begin_ns > request.end_ns) {
        if (request.latency_ns() <= explanation.over_ns || room == 0) continue;
        --room;
      }
      Packed& packed = requests_[request.pid];
      packed.insert(packed.end(), {request.start_ns - origin_ns_, request.latency_ns()});
    }
  }

  // Each is [time since the previous row, name, duration or -1 for a marker, records skipped before
  // it], then a marker's statement, or a wait's owner and judgement in each lane.
  Packed pack_rows(size_t backend, const std::vector<const Row*>& rows) {
    Packed packed;
    const Row* previous = nullptr;
    for (const Row* row : rows) {
      const EventName& name = trace_.names[row->name];
      packed.insert(packed.end(), {row->timestamp_ns -
                                       (previous != nullptr ? previous->timestamp_ns : origin_ns_),
                                   index_of(row->is_wait() ? name.label() : name.event),
                                   row->is_wait() ? row->duration_ns() : -1,
                                   previous != nullptr ? row->seq - 1 - previous->seq : 0});
      previous = row;
      if (!row->is_wait()) {
        const Captions& captions = recording_.explained.captions;
        packed.push_back(
            index_of(row->value == 0 ? "" : captions.statement(Bucket::kStatement, row->value)));
        continue;
      }
      for (const OwnerLane& lane : recording_.lanes) {
        const auto answer = lane.answers[backend][row - trace_.backends[backend].rows.data()];
        packed.push_back(index_of(pictured_owner(recording_, answer)));
        packed.push_back(static_cast<int>(answer.judgement));
      }
    }
    return packed;
  }

  // Each is [the wait with the most time, its share in percent rounded up, the lanes that are
  // wrong].
  Packed pack_slices(size_t backend) {
    const std::vector<Row>& rows = trace_.backends[backend].rows;
    const int64_t slice_ns = timeline_.slice_ns;
    const size_t count = (timeline_.span.end_ns - origin_ns_) / slice_ns + 1;
    std::vector<std::map<NameId, int64_t>> time_ns(count);
    std::vector<uint32_t> wrong(count);
    for (size_t row = 0; row < rows.size(); ++row) {
      const int64_t end_ns = rows[row].timestamp_ns - origin_ns_;
      for (int64_t from_ns = end_ns - rows[row].duration_ns(); from_ns < end_ns;) {
        const int64_t part_ns = std::min(end_ns - from_ns, slice_ns - from_ns % slice_ns);
        time_ns[from_ns / slice_ns][rows[row].name] += part_ns;
        wrong[from_ns / slice_ns] |= wrong_lanes(recording_, {backend, row});
        from_ns += part_ns;
      }
    }
    Packed packed;
    for (size_t slice = 0; slice < count; ++slice) {
      // A client read fills most of a typical slice and would hide every server wait.
      const auto longest = std::ranges::max_element(time_ns[slice], {}, [&](const auto& entry) {
        return std::pair(!is_client_read(trace_.names[entry.first]), entry.second);
      });
      if (longest == time_ns[slice].end()) {
        packed.insert(packed.end(), {index_of(""), 0, 0});
        continue;
      }
      const double share = static_cast<double>(longest->second) / static_cast<double>(slice_ns);
      packed.insert(packed.end(),
                    {index_of(trace_.names[longest->first].label()),
                     static_cast<int>(std::min(share * 100 + 1, 100.0)), wrong[slice]});
    }
    return packed;
  }

  [[nodiscard]] Json wrong_json(WaitPlace place) const {
    const Row& wait = trace_.backends[place.backend].rows[place.row];
    const auto answer_json = [&](const OwnerLane& lane) -> Json {
      const Answer answer = lane.answers[place.backend][place.row];
      return {{"owner", pictured_owner(recording_, answer)}, {"mark", answer.judgement}};
    };
    return {{"pid", trace_.backends[place.backend].pid},
            {"wait", trace_.names[wait.name].label()},
            {"end_ns", wait.timestamp_ns - origin_ns_},
            {"duration_ns", wait.duration_ns()},
            {"answers", json_list(recording_.lanes, answer_json)}};
  }

  Json backend_json(size_t index) {
    const BackendTrace& backend = trace_.backends[index];
    std::vector<const Row*> rows;
    for (const TimeRange& window : timeline_.windows) {
      for (const Row& row : rows_around(backend, window)) {
        if (rows.empty() || rows.back() < &row) rows.push_back(&row);
      }
    }
    const Packed slices = timeline_.complete ? Packed() : pack_slices(index);
    return {{"pid", backend.pid},
            {"name", recording_.explained.captions.backend(backend.pid)},
            {"first_seq", std::to_string(rows.empty() ? 0 : rows.front()->seq)},
            {"rows", pack_rows(index, rows)},
            {"slices", slices},
            {"requests", requests_[backend.pid]}};
  }

  const Recording& recording_;
  const Trace& trace_;
  const Timeline timeline_;
  const int64_t origin_ns_;
  std::map<int32_t, Packed> requests_;  // By pid.
  std::vector<std::string> strings_;
  std::unordered_map<std::string, int64_t> indexes_;
};

}  // namespace

TimeRange trace_span(const Trace& trace) {
  TimeRange span = {INT64_MAX, INT64_MIN};
  for (const BackendTrace& backend : trace.backends) {
    for (const Row& row : backend.rows) {
      span = {std::min(span.begin_ns, range_of(row).begin_ns),
              std::max(span.end_ns, row.timestamp_ns)};
    }
  }
  return span.begin_ns <= span.end_ns ? span : TimeRange();
}

std::string pictured_owner(const Recording& recording, Answer answer) {
  const std::string& owner = recording.owners[answer.owner];
  return answer.judgement == Judgement::kRight ? owner.substr(0, owner.rfind(" (")) : owner;
}

Json timeline_json(const Recording& recording, size_t record_budget) {
  return TimelinePacker(recording, record_budget).pack();
}

}  // namespace waitlab::report
