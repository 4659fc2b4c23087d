#include "sim/import/selection.h"

#include <algorithm>

#include "hooks/attribute/markers.h"
#include "hooks/trace/input_error.h"

namespace waitlab::sim::import {
namespace {

// In doubles, since a file's timestamps may be anything.
double start_of(const Row& row) {
  return static_cast<double>(row.timestamp_ns) - static_cast<double>(row.duration_ns());
}

std::vector<Row> chosen_rows(const NameTable& names, const std::vector<Row>& rows,
                             const Selection& selection, double origin_ns) {
  const auto is_pause = [&](const Row& it) {
    return it.is_wait() && is_client_read(names[it.name]);
  };
  const bool has_requests = std::ranges::any_of(rows, is_reference_marker, &Row::kind);
  std::vector<Row> chosen;
  for (auto first = rows.begin(); first != rows.end();) {
    // Each wait of a process that runs no statements stands alone.
    auto last =
        has_requests ? std::ranges::find(first, rows.end(), RecordKind::kIdle, &Row::kind) : first;
    if (last == rows.end()) --last;
    const auto end = std::find_if_not(last + 1, rows.end(), is_pause);
    const auto exceeds = [](double ns, std::optional<int64_t> bound) {
      return ns > static_cast<double>(*bound);
    };
    const double began_ns = start_of(*first) - origin_ns;
    const double took_ns = static_cast<double>(last->timestamp_ns) - start_of(*first);
    if ((!selection.from_ns || exceeds(began_ns + 1, selection.from_ns)) &&
        (!selection.to_ns || !exceeds(began_ns, selection.to_ns)) &&
        (!selection.over_ns || exceeds(took_ns, selection.over_ns))) {
      // The Idle before it shows that its first waits are not the end of another's.
      if (chosen.empty() && first != rows.begin() && has_requests) {
        chosen.push_back(
            *std::find_if_not(std::make_reverse_iterator(first), rows.rend(), is_pause));
      }
      chosen.insert(chosen.end(), first, end);
    }
    first = end;
  }
  return chosen;
}

// A recording keeps these apart from the rows, since they have no seq.
void add_unfinished_waits(Trace& trace) {
  // They are noted after the rings' last read, so records may be missing before a young one.
  constexpr int64_t kAgeNsMin = 25'000'000;
  for (const auto& [pid, wait] : trace.notes->unfinished_waits) {
    if (wait.row.duration_ns() < kAgeNsMin) continue;
    auto& backends = trace.backends;
    auto after = std::ranges::upper_bound(backends, pid, {}, &BackendTrace::pid);
    if (after == backends.begin() || after[-1].pid != pid)
      after = backends.insert(after, {.pid = pid}) + 1;
    std::vector<Row>& rows = after[-1].rows;
    // A later poll or recording shows how the wait ended.
    if (!rows.empty() &&
        (rows.back().timestamp_ns > wait.row.timestamp_ns || rows.back().seq == INT64_MAX))
      continue;
    const int64_t seq = rows.empty() ? 0 : rows.back().seq + 1;
    rows.emplace_back(wait.row).seq = seq;
  }
}

}  // namespace

Trace select(Trace trace, const Selection& selection) {
  if (trace.notes) add_unfinished_waits(trace);
  double origin_ns = static_cast<double>(INT64_MAX);
  for (const BackendTrace& backend : trace.backends) {
    if (!backend.rows.empty()) origin_ns = std::min(origin_ns, start_of(backend.rows[0]));
  }
  for (const int32_t pid : selection.pids) {
    if (std::ranges::count(trace.backends, pid, &BackendTrace::pid) == 0) {
      throw InputError("the trace has no process " + std::to_string(pid));
    }
  }
  for (BackendTrace& backend : trace.backends) {
    if (!selection.pids.empty() && std::ranges::count(selection.pids, backend.pid) == 0)
      backend.rows.clear();
    if (selection.from_ns || selection.to_ns || selection.over_ns) {
      backend.rows = chosen_rows(trace.names, backend.rows, selection, origin_ns);
    }
  }
  std::erase_if(trace.backends, [](const BackendTrace& it) { return it.rows.empty(); });
  if (trace.backends.empty()) throw InputError("there is no record to import");
  return trace;
}

}  // namespace waitlab::sim::import
