#include "hooks/trace/spooled_trace.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "hooks/trace/trace_limits.h"

namespace waitlab {
namespace {

constexpr int kLineBits = 40;
// A clock that is set back moves less than this between two records.
constexpr int64_t kClockStepBackNsMax = 1'000'000'000;

// A row and where it was read, as the spool holds them. Repeats sort in the order of reading.
struct SpooledRow {
  using Item = Spool<7>::Item;

  static SpooledRow unpack(const Item& item) {
    const auto& [pid, seq, origin, timestamp_ns, value, link, rest] = item;
    return {.pid = static_cast<int32_t>(pid),
            .origin = origin,
            .row = {.seq = seq,
                    .timestamp_ns = timestamp_ns,
                    .value = value,
                    .link = link,
                    .name = static_cast<NameId>(rest >> 12 & 0xfffff),
                    .depth = static_cast<int32_t>(rest >> 32),
                    .kind = static_cast<RecordKind>(rest >> 6 & 0x3f),
                    .scope = static_cast<Scope>(rest & 0x3f)}};
  }

  [[nodiscard]] Item pack() const {
    static_assert(kTraceNamesMax <= 0xfffff && static_cast<int>(RecordKind::kOtherMarker) <= 0x3f);
    const int64_t rest = int64_t{row.depth} << 32 | int64_t{row.name} << 12 |
                         static_cast<int64_t>(row.kind) << 6 | static_cast<int64_t>(row.scope);
    return {pid, row.seq, origin, row.timestamp_ns, row.value, row.link, rest};
  }

  [[nodiscard]] size_t file_index() const { return origin >> kLineBits; }
  [[nodiscard]] size_t line() const { return origin & ((int64_t{1} << kLineBits) - 1); }

  int32_t pid = 0;
  int64_t origin = 0;
  Row row;
};

[[noreturn]] void fail_on_record_count(const FileLine& where) {
  where.fail("more than the limit of " + std::to_string(kTraceRecordsMax) + " records");
}

// Takes the sorted rows, drops the repeats, and tells each pid's recordings apart.
class RowMerger {
 public:
  RowMerger(const std::deque<std::string>& file_names, RowSink& sink)
      : file_names_(file_names), sink_(sink) {}

  void take(const SpooledRow& next) {
    if (size_.record_count == 0 || next.pid != pid_.last.pid) {
      end_pid();
      pid_ = {.last = next, .first_file = next.file_index(), .last_file = next.file_index()};
    } else if (!follow(pid_, next)) {
      return;
    }
    if (++size_.record_count > kTraceRecordsMax) fail_on_record_count(place_of(next));
    duration_sum_ns_ += next.row.duration_ns();
    if (duration_sum_ns_ > kTraceTimeNsMax) {
      place_of(next).fail("the durations add up to more than the limit of 146 years");
    }
    sink_.take(next.pid, next.row);
  }

  [[nodiscard]] TraceSize size() const { return size_; }

  void end_pid() {
    if (size_.record_count == 0) return;
    // Files without owner_pid are taken for polls of one backend. Its clock cannot run backwards.
    if (pid_.last.pid == 0 && pid_.time_ran_back && pid_.first_file != pid_.last_file) {
      FileLine{file_names_[pid_.last_file]}.fail(
          "this file and " + file_names_[pid_.first_file] +
          " lack owner_pid, and their timestamps do not fit one backend; add the column, or read "
          "each file on its own");
    }
    end_recording(pid_.last.pid);
  }

 private:
  struct Pid {
    SpooledRow last;
    size_t first_file = 0;
    size_t last_file = 0;
    bool time_ran_back = false;
    // Where the previous recording, the later one in time, was left.
    int64_t later_recording_ns = std::numeric_limits<int64_t>::max();
  };

  // False for a repeat.
  bool follow(Pid& pid, const SpooledRow& next) {
    pid.first_file = std::min(pid.first_file, next.file_index());
    pid.last_file = std::max(pid.last_file, next.file_index());
    const Row& last = pid.last.row;
    if (next.row.seq == last.seq) {
      if (next.row != last) fail_on_conflict(next);
      return false;
    }
    // Every recording counts from seq 0, so a later one may sort before an earlier one, or around.
    const bool after_gap = next.row.seq - 1 != last.seq;
    const int64_t step_back_ns = last.timestamp_ns - next.row.timestamp_ns;
    if (step_back_ns > 0) pid.time_ran_back = true;
    if (step_back_ns > (after_gap ? 0 : kClockStepBackNsMax)) {
      pid.later_recording_ns = last.timestamp_ns;
      end_recording(next.pid);
    } else if (after_gap && last.timestamp_ns < pid.later_recording_ns &&
               next.row.timestamp_ns >= pid.later_recording_ns) {
      end_recording(next.pid);
    }
    pid.last = next;
    return true;
  }

  void end_recording(int32_t pid) {
    ++size_.backend_count;
    sink_.end_backend(pid);
  }

  [[noreturn]] void fail_on_conflict(const SpooledRow& second) const {
    const std::string cause = "two different rows have seq " + std::to_string(second.row.seq);
    place_of(second).fail(
        second.pid == 0
            ? cause + "; if they come from different backends, add the owner_pid column"
            : cause + " for pid " + std::to_string(second.pid) +
                  "; either tracing was restarted, which resets seq, or the pid was reused, or a "
                  "spreadsheet rounded the values; read each recording on its own");
  }

  [[nodiscard]] FileLine place_of(const SpooledRow& row) const {
    return {file_names_[row.file_index()], row.line()};
  }

  const std::deque<std::string>& file_names_;
  RowSink& sink_;
  Pid pid_;  // Of the last row.
  TraceSize size_;
  int64_t duration_sum_ns_ = 0;
};

struct TraceLoader final : RowSink {
  void take(int32_t /*pid*/, const Row& row) override { rows.push_back(row); }
  void end_backend(int32_t pid) override {
    trace.backends.push_back({.pid = pid, .rows = std::exchange(rows, {})});
  }

  Trace trace;
  std::vector<Row> rows;
};

}  // namespace

void SpooledTrace::begin_file(std::string_view file_name) {
  finish();
  TraceFileSink& sink = *this;
  file_.emplace(file_names_.emplace_back(file_name), names_, sink);
}

void SpooledTrace::feed(std::string_view bytes) { file_.value().feed(bytes); }

void SpooledTrace::finish() {
  if (file_) file_->finish();
  file_.reset();
}

TraceSize SpooledTrace::scan(RowSink& sink) {
  rows_.flush();
  RowMerger merger(file_names_, sink);
  rows_.for_each([&](const SpooledRow::Item& item) { merger.take(SpooledRow::unpack(item)); });
  merger.end_pid();
  return merger.size();
}

Trace SpooledTrace::load() && {
  TraceLoader loader;
  scan(loader);
  loader.trace.names = std::move(names_);
  loader.trace.notes = std::move(notes_);
  return std::move(loader.trace);
}

void SpooledTrace::add_row(int32_t pid, const Row& row, const FileLine& where) {
  bool is_new = false;
  if (recent_backend_ == nullptr || recent_backend_->first != pid) {
    const auto [entry, is_new_backend] = highest_seqs_.try_emplace(pid, row.seq);
    if (highest_seqs_.size() > kTraceBackendsMax) {
      where.fail("more than the limit of " + std::to_string(kTraceBackendsMax) + " backends");
    }
    recent_backend_ = &*entry;
    is_new = is_new_backend;
  }
  // The exact count comes with the scan. This one stops an endless input before the disk is full.
  if (is_new || row.seq > recent_backend_->second) {
    recent_backend_->second = row.seq;
    if (++new_row_count_ > kTraceRecordsMax) fail_on_record_count(where);
  }
  has_scopes_ = has_scopes_ || row.scope != Scope::kNone;
  const auto origin = static_cast<int64_t>((file_names_.size() - 1) << kLineBits | where.line);
  rows_.add(SpooledRow{pid, origin, row}.pack());
}

void SpooledTrace::add_unfinished_wait(const ParsedRow& wait) {
  notes_->add_unfinished_wait(wait.pid, {wait.row, wait.wait_query_id});
}

void SpooledTrace::add_annotation(std::string_view text, const FileLine& where) {
  notes_->add(text, where);
}

}  // namespace waitlab
