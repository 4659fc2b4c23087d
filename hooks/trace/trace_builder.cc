#include "hooks/trace/trace_builder.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory>

#include "hooks/trace/trace_limits.h"

namespace waitlab {
namespace {

[[noreturn]] void fail_on_conflict(int32_t pid, int64_t seq, const FileLine& where) {
  const std::string cause = "two different rows have seq " + std::to_string(seq);
  if (pid == 0) {
    where.fail(cause + "; if they come from different backends, add the owner_pid column");
  }
  where.fail(cause + " for pid " + std::to_string(pid) +
             "; either tracing was restarted, which resets seq, or the pid was reused, or a "
             "spreadsheet rounded the values; read each recording on its own");
}

// Faster than doubling, because copying costs page faults while unused capacity costs nothing.
size_t next_capacity(size_t row_count) {
  if (row_count < 2048) return std::max<size_t>(4, row_count * 2);
  return std::min(kTraceRecordsMax, row_count * (row_count < 1'000'000 ? 8 : 4));
}

// Page faults are otherwise a quarter of the time that reading a trace takes.
void ask_for_huge_pages([[maybe_unused]] std::vector<Row>& rows) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  void* start = rows.data();
  size_t bytes = rows.capacity() * sizeof(Row);
  if (std::align(kHugePageBytes, kHugePageBytes, start, bytes) == nullptr) return;
  madvise(start, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
#endif
}

}  // namespace

std::string_view TraceBuilder::add_file(std::string_view file_name) {
  recent_pid_.reset();
  return files_.emplace_back(file_name);
}

void TraceBuilder::add(int32_t pid, const Row& row, const FileLine& where) {
  Backend& target = recent_pid_ == pid ? *recent_backend_ : backend(pid, where);
  std::vector<Row>& rows = target.rows;
  if (!target.unsorted.empty() || (!rows.empty() && row.seq <= rows.back().seq)) {
    // Overlapping polls repeat most of their rows. Dropping those here saves their memory.
    const auto sorted_end = rows.end() - static_cast<ptrdiff_t>(target.unsorted.size());
    const auto same = std::partition_point(rows.begin(), sorted_end,
                                           [&](const Row& it) { return it.seq < row.seq; });
    if (same != sorted_end && same->seq == row.seq) {
      if (*same != row) fail_on_conflict(pid, row.seq, where);
      return;
    }
    target.unsorted.push_back({.seq = row.seq,
                               .file_index = static_cast<uint32_t>(target.last_file_index),
                               .line = static_cast<uint32_t>(where.line)});
  }
  if (++record_count_ > kTraceRecordsMax) {
    where.fail("more than the limit of " + std::to_string(kTraceRecordsMax) + " records");
  }
  duration_sum_ns_ += row.duration_ns();
  if (duration_sum_ns_ > kTraceTimeNsMax) {
    where.fail("the durations add up to more than the limit of 146 years");
  }
  if (rows.size() == rows.capacity()) {
    rows.reserve(next_capacity(rows.size()));
    // Only for a backend with most of the rows, which bounds the waste in half-used pages.
    if (rows.size() * 2 >= record_count_) ask_for_huge_pages(rows);
  }
  rows.push_back(row);
}

Trace TraceBuilder::finish() && {
  for (auto& [pid, backend] : backends_) {
    if (!backend.unsorted.empty()) sort(pid, backend);
    if (pid == 0) check_is_one_backend(backend);
    trace_.backends.push_back({.pid = pid, .rows = std::move(backend.rows)});
  }
  return std::move(trace_);
}

TraceBuilder::Backend& TraceBuilder::backend(int32_t pid, const FileLine& where) {
  const auto [entry, is_new] = backends_.try_emplace(pid);
  if (is_new) entry->second.first_file_index = files_.size() - 1;
  if (backends_.size() > kTraceBackendsMax) {
    where.fail("more than the limit of " + std::to_string(kTraceBackendsMax) + " backends");
  }
  entry->second.last_file_index = files_.size() - 1;
  recent_pid_ = pid;
  recent_backend_ = &entry->second;
  return entry->second;
}

void TraceBuilder::sort(int32_t pid, Backend& backend) const {
  std::vector<Row>& rows = backend.rows;
  std::sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) { return a.seq < b.seq; });
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  const auto conflict = std::adjacent_find(
      rows.begin(), rows.end(), [](const Row& a, const Row& b) { return a.seq == b.seq; });
  if (conflict != rows.end()) {
    const auto origin = std::find_if(backend.unsorted.rbegin(), backend.unsorted.rend(),
                                     [&](const Origin& it) { return it.seq == conflict->seq; });
    fail_on_conflict(pid, conflict->seq, {files_[origin->file_index], origin->line});
  }
  backend.unsorted = std::vector<Origin>();
}

// Files without owner_pid are taken for polls of one backend. Its clock cannot run backwards.
void TraceBuilder::check_is_one_backend(const Backend& backend) const {
  if (backend.first_file_index == backend.last_file_index) return;
  const auto is_earlier = [](const Row& a, const Row& b) {
    return a.timestamp_ns < b.timestamp_ns;
  };
  if (std::is_sorted(backend.rows.begin(), backend.rows.end(), is_earlier)) return;
  FileLine{files_[backend.last_file_index]}.fail(
      "this file and " + files_[backend.first_file_index] +
      " lack owner_pid, and their timestamps do not fit one backend; add the column, or read "
      "each file on its own");
}

}  // namespace waitlab
