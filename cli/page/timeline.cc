#include "cli/page/timeline.h"

#include <algorithm>
#include <map>
#include <set>

#include "hooks/attribute/markers.h"

namespace waitlab::cli {
namespace {

constexpr size_t kSlicesPerBackendMax = 4000;
constexpr size_t kWrongChargesMax = 25;
constexpr size_t kWindowRequestsMax = 2000;

TimeRange range_of(const Row& row) {
  return {row.timestamp_ns - row.duration_ns(), row.timestamp_ns};
}

uint32_t wrong_lanes_of(const Page& page, const BackendTrace& backend, const Row& wait) {
  uint32_t bits = 0;
  for (size_t lane = 0; lane < std::min<size_t>(page.lanes.size(), 32); ++lane) {
    if (page.lanes[lane].answer(backend, wait).mark == OwnerLane::Mark::kWrong) bits |= 1U << lane;
  }
  return bits;
}

void score_lanes(const Page& page, Timeline& timeline) {
  timeline.scores.resize(page.lanes.size());
  std::vector<WrongCharge>& wrong = timeline.longest_wrong;
  for (const BackendTrace& backend : page.trace.backends) {
    for (const Row& row : backend.rows) {
      bool is_wrong = false;
      for (size_t lane = 0; lane < page.lanes.size() && row.is_wait(); ++lane) {
        const OwnerLane::Mark mark = page.lanes[lane].answer(backend, row).mark;
        LaneScore& score = timeline.scores[lane];
        if (mark == OwnerLane::Mark::kUnknown) score.unknown_ns += row.duration_ns();
        if (mark != OwnerLane::Mark::kWrong) continue;
        ++score.wrong_count;
        score.wrong_ns += row.duration_ns();
        is_wrong = true;
      }
      if (is_wrong) wrong.push_back({&backend, &row});
    }
  }
  std::ranges::stable_sort(wrong, std::greater(),
                           [](const WrongCharge& charge) { return charge.wait->duration_ns(); });
  wrong.resize(std::min(wrong.size(), kWrongChargesMax));
}

// Those with wrong charges and the slowest requests come first, then the lowest pids.
std::vector<BackendTimeline> choose_backends(const Page& page, const Timeline& timeline,
                                             size_t limit) {
  std::set<int32_t> pids;
  const auto want = [&](int32_t pid) {
    if (pids.size() < limit) pids.insert(pid);
  };
  for (const WrongCharge& charge : timeline.longest_wrong) want(charge.backend->pid);
  for (const Request& request : page.explanation.log.requests) want(request.pid);
  for (const BackendTrace& backend : page.trace.backends) want(backend.pid);
  std::vector<BackendTimeline> chosen;
  for (const BackendTrace& backend : page.trace.backends) {
    if (pids.contains(backend.pid)) chosen.push_back({.backend = &backend});
  }
  return chosen;
}

// The rows that end in `range`, and the next one, which may have begun in it.
std::span<const Row> rows_around(const BackendTrace& backend, TimeRange range) {
  const std::vector<Row>& rows = backend.rows;
  const auto first = std::ranges::lower_bound(rows, range.begin_ns, {}, &Row::timestamp_ns);
  const auto last =
      std::ranges::upper_bound(first, rows.end(), range.end_ns, {}, &Row::timestamp_ns);
  return {first, last == rows.end() ? last : last + 1};
}

// Each window spans all backends, because the cause of a wait is usually in another one.
std::vector<TimeRange> choose_windows(const Page& page, const Timeline& timeline, size_t budget) {
  std::vector<TimeRange> windows;
  const auto try_window = [&](TimeRange range, size_t allowance) {
    const int64_t margin_ns = range.end_ns / 4 - range.begin_ns / 4;
    range = {std::max(timeline.span.begin_ns, range.begin_ns - margin_ns),
             std::min(timeline.span.end_ns, range.end_ns + margin_ns)};
    size_t cost = 0;
    for (const BackendTimeline& line : timeline.backends) {
      cost += rows_around(*line.backend, range).size();
    }
    if (cost > allowance) return;
    budget -= cost;
    windows.push_back(range);
  };
  for (const WrongCharge& charge : timeline.longest_wrong) {
    try_window(range_of(*charge.wait), budget / 8);
  }
  const std::vector<Request>& requests = page.explanation.log.requests;
  for (size_t index = 0; index < std::min(requests.size(), kWindowRequestsMax); ++index) {
    try_window({requests[index].start_ns, requests[index].end_ns}, budget);
  }

  std::ranges::sort(windows, {}, &TimeRange::begin_ns);
  std::vector<TimeRange> merged;
  for (const TimeRange& window : windows) {
    if (merged.empty() || window.begin_ns > merged.back().end_ns) merged.push_back(window);
    merged.back().end_ns = std::max(merged.back().end_ns, window.end_ns);
  }
  return merged;
}

// A client read fills most of a typical slice and would hide every server wait.
TimeSlice summarise_slice(const std::map<NameId, int64_t>& time_ns, int64_t slice_ns,
                          const NameTable& names) {
  const auto longest = std::ranges::max_element(time_ns, {}, [&](const auto& entry) {
    return std::pair(!is_client_read(names[entry.first]), entry.second);
  });
  if (longest == time_ns.end()) return {};
  const double share = static_cast<double>(longest->second) / static_cast<double>(slice_ns);
  return {.longest = longest->first, .percent = static_cast<int>(std::min(share * 100 + 1, 100.0))};
}

std::vector<TimeSlice> slice_backend(const Page& page, const Timeline& timeline,
                                     const BackendTrace& backend) {
  const int64_t origin_ns = timeline.span.begin_ns;
  const int64_t slice_ns = timeline.slice_ns;
  const size_t count = (timeline.span.end_ns - origin_ns) / slice_ns + 1;
  std::vector<std::map<NameId, int64_t>> time_ns(count);
  std::vector<uint32_t> wrong_lanes(count);
  for (const Row& row : backend.rows) {
    if (!row.is_wait()) continue;
    const uint32_t wrong = wrong_lanes_of(page, backend, row);
    const int64_t end_ns = row.timestamp_ns - origin_ns;
    for (int64_t from_ns = end_ns - row.duration_ns(); from_ns < end_ns;) {
      const int64_t part_ns = std::min(end_ns - from_ns, slice_ns - from_ns % slice_ns);
      time_ns[from_ns / slice_ns][row.name] += part_ns;
      wrong_lanes[from_ns / slice_ns] |= wrong;
      from_ns += part_ns;
    }
  }
  std::vector<TimeSlice> slices(count);
  for (size_t index = 0; index < count; ++index) {
    slices[index] = summarise_slice(time_ns[index], slice_ns, page.trace.names);
    slices[index].wrong_lanes = wrong_lanes[index];
  }
  return slices;
}

}  // namespace

TimeRange trace_span(const Trace& trace) {
  std::optional<TimeRange> span;
  for (const BackendTrace& backend : trace.backends) {
    for (const Row& row : backend.rows) {
      const TimeRange range = range_of(row);
      if (!span) span = range;
      span = {std::min(span->begin_ns, range.begin_ns), std::max(span->end_ns, range.end_ns)};
    }
  }
  return span.value_or(TimeRange());
}

Timeline build_timeline(const Page& page, const TimelineBudget& budget) {
  Timeline timeline{.span = trace_span(page.trace)};
  score_lanes(page, timeline);
  timeline.backends = choose_backends(page, timeline, budget.backends);
  size_t record_count = 0;
  for (const BackendTimeline& line : timeline.backends) record_count += line.backend->rows.size();
  timeline.complete = record_count <= budget.records;
  if (timeline.complete) {
    timeline.windows = {timeline.span};
    for (BackendTimeline& line : timeline.backends) {
      for (const Row& row : line.backend->rows) line.rows.push_back(&row);
    }
    return timeline;
  }

  timeline.windows = choose_windows(page, timeline, budget.records);
  const size_t slice_count =
      std::clamp<size_t>(budget.slices / timeline.backends.size(), 2, kSlicesPerBackendMax);
  timeline.slice_ns =
      (timeline.span.end_ns - timeline.span.begin_ns) / static_cast<int64_t>(slice_count) + 1;
  for (BackendTimeline& line : timeline.backends) {
    line.slices = slice_backend(page, timeline, *line.backend);
    for (const TimeRange& window : timeline.windows) {
      for (const Row& row : rows_around(*line.backend, window)) {
        if (line.rows.empty() || line.rows.back() < &row) line.rows.push_back(&row);
      }
    }
  }
  return timeline;
}

}  // namespace waitlab::cli
