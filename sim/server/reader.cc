#include "sim/server/reader.h"

#include <algorithm>

#include "sim/server/long_run.h"

namespace waitlab::sim {
namespace {

// How often a reader tries again when a writer is in its way.
constexpr int kReadAttemptsMax = 3;

}  // namespace

// Each thread keeps these from run to run, since they are large and a subject fills few rows.
template <typename Row>
Row* Reader::buffer_of(size_t size) const {
  static std::array<std::vector<Row>, Engine::kThreadsMax> buffers;
  std::vector<Row>& buffer = buffers[cluster_.engine.current_thread()];
  if (buffer.size() < size) buffer = std::vector<Row>(size);
  // From its end, so that a sanitizer sees an overrun.
  return buffer.data() + (buffer.size() - size);
}

template <typename Kind, typename Work>
Kind& Reader::visit(std::vector<Kind>& log, Kind entry, uint32_t slot, Work work) {
  entry.reader = process_ != nullptr ? process_->slot() : kNobody;
  entry.slot = slot;
  entry.when.began = cluster_.tick();
  const size_t index = log.size();
  log.push_back(std::move(entry));
  const uint32_t stale_before = cluster_.engine.stale_load_count();
  waitlab_result result = WAITLAB_OK;
  if (process_ != nullptr) {
    process_->run_protected([&] { result = work(); });
  } else {
    cluster_.engine.call_protected([&] { result = work(); });
  }
  Kind& logged = log[index];
  logged.result = result;
  logged.saw_stale = cluster_.engine.stale_load_count() != stale_before;
  logged.when.returned = cluster_.tick();
  return logged;
}

bool Reader::overran(size_t count, size_t capacity, const char* function) {
  if (count <= capacity) return false;
  cluster_.history.misconduct.push_back(
      {Misconduct::Kind::kOverran, 0, std::string(function) + "() returns more than fits"});
  return true;
}

size_t Reader::row_capacity() const { return 560 + cluster_.scenario.settings.max_tranches; }

waitlab_cursor Reader::read_trace(uint32_t slot, waitlab_cursor from, uint32_t limit) {
  if (!cluster_.has(WAITLAB_HAS_TRACE)) return from;
  if (is_own(slot)) process_->flush();
  // No call writes more than two records; the rest is room for what is written meanwhile.
  const size_t written_max = 2 * cluster_.history.calls[slot].size() + 64;
  const size_t capacity =
      limit != 0 ? limit
                 : std::min<size_t>(written_max, cluster_.scenario.settings.ring_records + 1);
  auto* const records = buffer_of<waitlab_record>(capacity);
  waitlab_trace_read read = {.records = records, .record_capacity = capacity};
  TraceVisit entry;
  entry.from = from;
  TraceVisit& logged = visit(cluster_.history.trace_reads, entry, slot, [&] {
    return cluster_.subject.read_trace(cluster_.shared, slot, from, &read);
  });
  if (logged.result != WAITLAB_OK || overran(read.record_count, capacity, "read_trace"))
    return from;
  logged.records.assign(records, records + read.record_count);
  logged.read = read;
  logged.read.records = nullptr;
  return read.next;
}

void Reader::read_final_trace(uint32_t slot) {
  if (cluster_.long_run != nullptr) return cluster_.long_run->poll(cluster_, slot);
  const size_t index = cluster_.history.trace_reads.size();
  read_trace(slot, {}, 0);
  if (index < cluster_.history.trace_reads.size()) {
    cluster_.history.trace_reads[index].is_final = true;
  }
}

void Reader::sweep() {
  if (!cluster_.has(WAITLAB_HAS_ORPHANS)) return;
  visit(cluster_.history.sweeps, {}, 0, [&] {
    return cluster_.subject.sweep_orphans(cluster_.shared) != 0 ? WAITLAB_OK : WAITLAB_ABSENT;
  });
}

void Reader::read_statistics(uint32_t slot) {
  if (!cluster_.has(WAITLAB_HAS_STATISTICS)) return;
  if (is_own(slot)) process_->flush();
  StatisticsVisit entry;
  entry.owner = cluster_.status[slot];
  if (entry.owner.pid == 0) return;
  auto* const rows = buffer_of<waitlab_event_statistics>(row_capacity());
  for (int attempt = 0; attempt < kReadAttemptsMax; ++attempt) {
    waitlab_statistics_read read = {.rows = rows};
    StatisticsVisit& logged = visit(cluster_.history.statistics_reads, entry, slot, [&] {
      return cluster_.subject.read_statistics(cluster_.shared, slot, entry.owner, &read);
    });
    if (logged.result == WAITLAB_BUSY) continue;
    if (logged.result == WAITLAB_OK &&
        !overran(read.row_count, row_capacity(), "read_statistics")) {
      logged.rows.assign(rows, rows + read.row_count);
      logged.read = read;
      logged.read.rows = nullptr;
    }
    return;
  }
}

void Reader::request_reset(uint32_t slot, bool of_earliest) {
  if (!cluster_.has(WAITLAB_HAS_RESETS)) return;
  if (is_own(slot)) return process_->reset_own();
  ResetVisit entry;
  entry.owner = cluster_.status[slot];
  if (entry.owner.pid == 0) return;
  if (of_earliest) {
    const auto is_in_slot = [&](const Life& life) { return life.slot == slot; };
    entry.owner =
        std::find_if(cluster_.history.lives.begin(), cluster_.history.lives.end(), is_in_slot)
            ->owner;
  }
  visit(cluster_.history.resets, entry, slot, [&] {
    cluster_.subject.request_reset(cluster_.shared, slot, entry.owner);
    return WAITLAB_OK;
  });
}

void Reader::request_reset_of_all() {
  if (!cluster_.has(WAITLAB_HAS_RESETS)) return;
  visit(cluster_.history.resets, {}, 0, [&] {
    cluster_.subject.request_reset_of_all(cluster_.shared);
    return WAITLAB_OK;
  });
}

void Reader::read_totals(uint32_t slot) {
  if (!cluster_.has(WAITLAB_HAS_TOTALS)) return;
  if (is_own(slot)) process_->flush();
  auto* const rows = buffer_of<waitlab_event_total>(row_capacity());
  for (int attempt = 0; attempt < kReadAttemptsMax; ++attempt) {
    waitlab_totals_read read = {.rows = rows};
    TotalsVisit& logged = visit(cluster_.history.totals_reads, {}, slot, [&] {
      return cluster_.subject.read_totals(cluster_.shared, slot, &read);
    });
    if (logged.result == WAITLAB_BUSY) continue;
    if (logged.result == WAITLAB_OK && !overran(read.row_count, row_capacity(), "read_totals")) {
      logged.rows.assign(rows, rows + read.row_count);
      logged.read = read;
      logged.read.rows = nullptr;
    }
    return;
  }
}

void Reader::reset_totals(uint32_t slot) {
  if (!cluster_.has(WAITLAB_HAS_TOTALS)) return;
  auto* const rows = buffer_of<waitlab_event_total>(row_capacity());
  waitlab_totals_read scratch = {.rows = rows};
  visit(cluster_.history.totals_resets, {}, slot,
        [&] { return cluster_.subject.reset_totals(cluster_.shared, slot, &scratch); });
}

void Reader::read_io(uint32_t backend_type) {
  if (!cluster_.has(WAITLAB_HAS_IO)) return;
  auto* const cells = buffer_of<waitlab_io_cell>(WAITLAB_IO_CELLS_MAX);
  size_t count = 0;
  IoVisit entry;
  entry.backend_type = backend_type;
  IoVisit& logged = visit(cluster_.history.io_reads, entry, 0, [&] {
    count = cluster_.subject.read_io(cluster_.shared, backend_type, cells);
    return WAITLAB_OK;
  });
  if (overran(count, WAITLAB_IO_CELLS_MAX, "read_io")) return;
  logged.cells.assign(cells, cells + count);
}

void Reader::reset_io() {
  if (!cluster_.has(WAITLAB_HAS_IO)) return;
  visit(cluster_.history.io_resets, {}, 0, [&] {
    cluster_.subject.reset_io(cluster_.shared);
    return WAITLAB_OK;
  });
}

}  // namespace waitlab::sim
