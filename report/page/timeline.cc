#include "report/page/timeline.h"

#include <algorithm>
#include <limits>
#include <set>

#include "hooks/attribute/markers.h"
#include "hooks/attribute/saturating.h"
#include "report/json.h"
#include "report/page/incident.h"

namespace waitlab::report {
namespace {

constexpr size_t kBackendsDrawnMax = 200;
constexpr size_t kSlicesPerBackendMax = 4000;
constexpr size_t kLostRangesMax = 2000;  // For each backend.
constexpr size_t kWindowRequestsMax = 2000;

// A wait, by its indexes in the trace.
struct WaitPlace {
  size_t backend = 0;
  size_t row = 0;
};

struct Charges {
  uint64_t wait_count = 0;
  uint64_t judged_count = 0;
  uint64_t wrong_count = 0;  // In any lane.
  std::vector<WaitPlace> longest_wrong;
};

struct Timeline {
  TimeRange span;
  bool complete = true;            // Every record of the backends below is there.
  std::vector<size_t> backends;    // Their indexes in the trace, in order.
  std::vector<TimeRange> windows;  // Where single records are kept. Sorted and disjoint.
  std::map<size_t, std::vector<TimeRange>> own_windows;  // Where only that backend's are.
  int64_t slice_ns = 1;  // Unless it is complete, all of it is summed up in such slices.
  Charges charges;
};

// The rows that end in `range`, and one on either side, so that all its time is accounted for.
std::span<const Row> rows_around(const BackendTrace& backend, TimeRange range) {
  const std::vector<Row>& rows = backend.rows;
  const auto first = std::ranges::lower_bound(rows, range.begin_ns, {}, &Row::timestamp_ns);
  const auto last =
      std::ranges::upper_bound(first, rows.end(), range.end_ns, {}, &Row::timestamp_ns);
  return {first == rows.begin() ? first : first - 1, last == rows.end() ? last : last + 1};
}

// Those of each window, behind the last reference marker before it, which says what was running.
std::vector<const Row*> rows_in(const BackendTrace& backend,
                                const std::vector<TimeRange>& windows) {
  std::vector<const Row*> rows;
  const Row* unseen = backend.rows.data();
  for (const TimeRange& window : windows) {
    const std::span<const Row> around = rows_around(backend, window);
    for (const Row* row = around.data(); row > unseen && (row - 1)->seq == row->seq - 1;) {
      if (!is_reference_marker((--row)->kind)) continue;
      rows.push_back(row);
      break;
    }
    for (const Row& row : around) {
      if (&row >= unseen) rows.push_back(&row);
    }
    if (!rows.empty()) unseen = rows.back() + 1;
  }
  return rows;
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

Charges survey_charges(const Recording& recording) {
  if (recording.lanes.empty()) return {};
  const std::vector<BackendTrace>& backends = recording.explained.trace.backends;
  Charges charges;
  std::vector<WaitPlace>& wrong = charges.longest_wrong;
  for (size_t backend = 0; backend < backends.size(); ++backend) {
    for (size_t row = 0; row < backends[backend].rows.size(); ++row) {
      if (!backends[backend].rows[row].is_wait()) continue;
      ++charges.wait_count;
      if (recording.lanes[0].answers[backend][row].owner != 0) ++charges.judged_count;
      if (wrong_lanes(recording, {backend, row}) != 0) wrong.push_back({backend, row});
    }
  }
  charges.wrong_count = wrong.size();
  std::ranges::stable_sort(wrong, std::greater(),
                           [&](WaitPlace it) { return backends[it.backend].rows[it.row].value; });
  wrong.resize(std::min(wrong.size(), kListedMax));
  return charges;
}

// The index of the backend with this pid at this moment, or of the next if there is none. A pid
// that was recorded twice has two.
size_t backend_at(const Trace& trace, int32_t pid, int64_t at_ns) {
  const std::span all(std::ranges::lower_bound(trace.backends, pid, {}, &BackendTrace::pid),
                      std::ranges::upper_bound(trace.backends, pid, {}, &BackendTrace::pid));
  auto found = all.begin();
  while (all.end() - found > 1 && !found->rows.empty() && found->rows.back().timestamp_ns < at_ns)
    ++found;
  return std::to_address(found) - trace.backends.data();
}

// Those that are stuck or block others come first, then those with wrong charges and the slowest
// requests, then the lowest pids.
std::vector<size_t> choose_backends(const ExplainReport& report, const Timeline& timeline) {
  const std::vector<BackendTrace>& backends = report.trace.backends;
  std::set<size_t> chosen;
  const auto want = [&](size_t backend) {
    if (chosen.size() < kBackendsDrawnMax && backend < backends.size()) chosen.insert(backend);
  };
  for (const Blocker& it : first_items(report.incident.blockers, kBackendsDrawnMax / 4))
    want(backend_at(report.trace, it.pid, it.noted_ns));
  for (const StuckRequest& it : first_items(report.incident.stuck, kBackendsDrawnMax / 4))
    want(backend_at(report.trace, it.pid, it.at_ns));
  for (const WaitPlace& place : timeline.charges.longest_wrong) want(place.backend);
  for (const Request& request : report.explanation.log.requests) {
    want(backend_at(report.trace, request.pid, request.end_ns));
  }
  for (size_t backend = 0; backend < backends.size(); ++backend) want(backend);
  return {chosen.begin(), chosen.end()};
}

std::vector<TimeRange> merged(std::vector<TimeRange> windows) {
  std::ranges::sort(windows, {}, &TimeRange::begin_ns);
  std::vector<TimeRange> joined;
  for (const TimeRange& window : windows) {
    if (joined.empty() || window.begin_ns > joined.back().end_ns) joined.push_back(window);
    joined.back().end_ns = std::max(joined.back().end_ns, window.end_ns);
  }
  return joined;
}

// A slow request's own records are few, so that many more can be listed than have a window.
// Returns how many records they take.
size_t choose_own_windows(const ExplainReport& report, Timeline& timeline, size_t budget) {
  size_t total = 0;
  for (const Request& request : report.explanation.log.requests) {
    if (request.latency_ns() <= report.explanation.over_ns) break;
    const size_t backend = backend_at(report.trace, request.pid, request.end_ns);
    if (!std::ranges::binary_search(timeline.backends, backend)) continue;
    const TimeRange range = {request.start_ns, request.end_ns};
    const size_t cost = rows_around(report.trace.backends[backend], range).size();
    if (total + cost > budget) continue;
    total += cost;
    timeline.own_windows[backend].push_back(range);
  }
  return total;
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
  for (const StuckRequest& it : first_items(report.incident.stuck, kListedMax)) {
    try_window({it.at_ns - it.age_ns, it.at_ns}, budget / 8);
  }
  // In turns, so that neither list uses up the budget before the other's first.
  const std::vector<Request>& requests = report.explanation.log.requests;
  const std::vector<WaitPlace>& wrong = timeline.charges.longest_wrong;
  for (size_t rank = 0; rank < kWindowRequestsMax; ++rank) {
    if (rank < requests.size())
      try_window({requests[rank].start_ns, requests[rank].end_ns}, budget);
    if (rank >= wrong.size()) continue;
    try_window(range_of(backends[wrong[rank].backend].rows[wrong[rank].row]), budget / 8);
  }
  return merged(std::move(windows));
}

Timeline choose_timeline(const Recording& recording, size_t record_budget) {
  const Trace& trace = recording.explained.trace;
  Timeline timeline = {.span = trace_span(trace), .charges = survey_charges(recording)};
  timeline.backends = choose_backends(recording.explained, timeline);
  size_t record_count = 0;
  for (const size_t index : timeline.backends) record_count += trace.backends[index].rows.size();
  timeline.complete = record_count <= record_budget;
  timeline.windows = {timeline.span};
  if (timeline.complete) return timeline;
  const size_t taken = choose_own_windows(recording.explained, timeline, record_budget / 4);
  timeline.windows = choose_windows(recording.explained, timeline, record_budget - taken);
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
    const Charges& charges = timeline_.charges;
    return {{"span_ns", timeline_.span.end_ns - origin_ns_},
            {"slice_ns", timeline_.slice_ns},
            {"complete", timeline_.complete},
            {"backend_count", trace_.backends.size()},
            {"windows", pack_windows(timeline_.windows)},
            {"longest_wrong",
             json_list(charges.longest_wrong, [&](WaitPlace it) { return wrong_json(it); })},
            {"wait_count", charges.wait_count},
            {"judged_count", charges.judged_count},
            {"wrong_count", charges.wrong_count},
            {"has_notes", has_notes_},
            {"blockages", blockages_},
            {"strings", strings_.strings()},
            {"backends", std::move(backends)}};
  }

 private:
  using Packed = std::vector<int64_t>;

  [[nodiscard]] Packed pack_windows(const std::vector<TimeRange>& windows) const {
    Packed packed;
    for (const TimeRange& it : windows)
      packed.insert(packed.end(), {it.begin_ns - origin_ns_, it.end_ns - origin_ns_});
    return packed;
  }

  // As [start, latency], for the requests that end in a window, and slow ones while there is room.
  void pack_requests(size_t room) {
    const Explanation& explanation = recording_.explained.explanation;
    for (const size_t backend : timeline_.backends) requests_[backend] = {};
    for (const Request& request : explanation.log.requests) {
      const size_t backend = backend_at(trace_, request.pid, request.end_ns);
      if (!requests_.contains(backend)) continue;
      const auto window =
          std::ranges::lower_bound(timeline_.windows, request.end_ns, {}, &TimeRange::end_ns);
      if (window == timeline_.windows.end() || window->begin_ns > request.end_ns) {
        if (request.latency_ns() <= explanation.over_ns || room == 0) continue;
        --room;
      }
      Packed& packed = requests_[backend];
      packed.insert(packed.end(), {request.start_ns - origin_ns_, request.latency_ns()});
    }
  }

  // Each is [time since the previous row, name, duration, records skipped before it], then a
  // marker's statement, or a wait's owner and judgement in each lane. A marker's duration is -1 if
  // the reference rule knows it, and else -2.
  Packed pack_rows(size_t backend, const std::vector<const Row*>& rows) {
    Packed packed;
    const Row* previous = nullptr;
    for (const Row* row : rows) {
      const EventName& name = trace_.names[row->name];
      packed.push_back(row->timestamp_ns -
                       (previous != nullptr ? previous->timestamp_ns : origin_ns_));
      packed.push_back(strings_.index_of(row->is_wait() ? name.label() : name.event));
      packed.push_back(row->is_wait() ? row->value : is_reference_marker(row->kind) ? -1 : -2);
      packed.push_back(previous != nullptr ? row->seq - 1 - previous->seq : 0);
      previous = row;
      if (!row->is_wait()) {
        const Captions& captions = recording_.explained.captions;
        packed.push_back(strings_.index_of(
            row->value == 0 ? "" : captions.statement(Bucket::kStatement, row->value)));
        continue;
      }
      for (const OwnerLane& lane : recording_.lanes) {
        const auto answer = lane.answers[backend][row - trace_.backends[backend].rows.data()];
        packed.push_back(strings_.index_of(pictured_owner(recording_, answer)));
        packed.push_back(static_cast<int>(answer.judgement));
      }
      if (has_notes_) pack_notes(trace_.backends[backend].pid, *row, packed);
    }
    return packed;
  }

  // In a recording, a wait's row goes on with its SQL, and the index of its blockage or -1.
  void pack_notes(int32_t pid, const Row& wait, Packed& packed) {
    const ExplainReport& report = recording_.explained;
    packed.push_back(strings_.index_of(std::string(trace_.notes->sql_at(pid, wait.timestamp_ns))));
    Json link = blockage_link_json(report, report.incident.blockage_of(pid, wait));
    packed.push_back(link.is_null() ? -1 : std::ssize(blockages_));
    if (!link.is_null()) blockages_.push_back(std::move(link));
  }

  // Each is [start, end, records]. If there are very many, neighbours are joined.
  [[nodiscard]] Packed pack_lost(const BackendTrace& backend) const {
    Packed packed;
    const int64_t apart_ns = (timeline_.span.end_ns - origin_ns_) / kLostRangesMax;
    const Row* previous = nullptr;
    for (const Row& row : backend.rows) {
      const int64_t count = previous != nullptr ? row.seq - 1 - previous->seq : row.seq;
      const int64_t start_ns = previous != nullptr ? previous->timestamp_ns - origin_ns_ : 0;
      const int64_t end_ns = std::max(start_ns, range_of(row).begin_ns - origin_ns_);
      previous = &row;
      if (count <= 0) continue;
      if (timeline_.complete || packed.empty() || start_ns - packed.end()[-3] > apart_ns) {
        packed.insert(packed.end(), {start_ns, end_ns, count});
      } else {
        packed.end()[-2] = end_ns;
        add_saturating(packed.back(), count);
      }
    }
    return packed;
  }

  // Each is [the wait with the most time, its share in percent rounded up, the lanes that are
  // wrong]. Uncovered time counts as the wait "".
  Packed pack_slices(size_t backend) {
    constexpr NameId kUncovered = std::numeric_limits<NameId>::max();
    const std::vector<Row>& rows = trace_.backends[backend].rows;
    const int64_t slice_ns = timeline_.slice_ns;
    const size_t count = (timeline_.span.end_ns - origin_ns_) / slice_ns + 1;
    std::vector<std::map<NameId, int64_t>> time_ns(count);
    std::vector<uint32_t> wrong(count);
    const auto spread = [&](TimeRange range, NameId name, uint32_t lanes) {
      const int64_t end_ns = range.end_ns - origin_ns_;
      for (int64_t from_ns = range.begin_ns - origin_ns_; from_ns < end_ns;) {
        const int64_t part_ns = std::min(end_ns - from_ns, slice_ns - from_ns % slice_ns);
        time_ns[from_ns / slice_ns][name] += part_ns;
        wrong[from_ns / slice_ns] |= lanes;
        from_ns += part_ns;
      }
    };
    for (size_t row = 0; row < rows.size(); ++row) {
      const TimeRange range = range_of(rows[row]);
      if (row > 0 && rows[row - 1].seq == rows[row].seq - 1)
        spread({rows[row - 1].timestamp_ns, range.begin_ns}, kUncovered, 0);
      spread(range, rows[row].name, wrong_lanes(recording_, {backend, row}));
    }
    Packed packed;
    for (size_t slice = 0; slice < count; ++slice) {
      // A client read fills most of a typical slice and would hide what the server does.
      const auto longest = std::ranges::max_element(time_ns[slice], {}, [&](const auto& entry) {
        const auto& [name, total_ns] = entry;
        return std::pair(name == kUncovered || !is_client_read(trace_.names[name]), total_ns);
      });
      if (longest == time_ns[slice].end()) {
        packed.insert(packed.end(), {strings_.index_of(""), 0, 0});
        continue;
      }
      const auto [name, total_ns] = *longest;
      const double share = static_cast<double>(total_ns) / static_cast<double>(slice_ns);
      packed.insert(packed.end(),
                    {strings_.index_of(name == kUncovered ? "" : trace_.names[name].label()),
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
    std::vector<TimeRange> windows = timeline_.windows;
    if (const auto own = timeline_.own_windows.find(index); own != timeline_.own_windows.end())
      windows.insert(windows.end(), own->second.begin(), own->second.end());
    windows = merged(std::move(windows));
    const std::vector<const Row*> rows = rows_in(backend, windows);
    const Packed slices = timeline_.complete ? Packed() : pack_slices(index);
    return {
        {"pid", backend.pid},
        {"name", recording_.explained.captions.backend(backend.pid)},
        {"start_ns", backend.rows.empty() ? 0 : range_of(backend.rows[0]).begin_ns - origin_ns_},
        {"unfinished", unfinished_wait_json(recording_.explained, backend, origin_ns_)},
        {"first_seq", std::to_string(rows.empty() ? 0 : rows.front()->seq)},
        {"rows", pack_rows(index, rows)},
        {"windows", pack_windows(windows)},
        {"slices", slices},
        {"lost", pack_lost(backend)},
        {"requests", requests_[index]}};
  }

  const Recording& recording_;
  const Trace& trace_;
  const Timeline timeline_;
  const int64_t origin_ns_;
  const bool has_notes_ = !incident_of(recording_.explained).notes.recordings.empty();
  std::map<size_t, Packed> requests_;  // By backend.
  Json blockages_ = Json::array();
  StringTable strings_;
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
  if (span.begin_ns > span.end_ns) return {};
  if (!trace.notes) return span;
  for (const auto& [pid, wait] : trace.notes->unfinished_waits)
    span.end_ns = std::max(span.end_ns, wait.row.timestamp_ns);
  return span;
}

std::string pictured_owner(const Recording& recording, Answer answer) {
  const std::string& owner = recording.owners[answer.owner];
  return answer.judgement == Judgement::kRight ? owner.substr(0, owner.rfind(" (")) : owner;
}

Json timeline_json(const Recording& recording, size_t record_budget) {
  return TimelinePacker(recording, record_budget).pack();
}

}  // namespace waitlab::report
