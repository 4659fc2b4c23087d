#include "sim/server/long_run.h"

#include <sys/mman.h>

namespace waitlab::sim {
namespace {

constexpr size_t kPollRecordsMax = 512;

// A long trace has hundreds of megabytes, and faulting those in page by page costs more than
// filling them.
void ask_for_huge_pages([[maybe_unused]] std::vector<Row>& rows) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kHugePageBytes = 2 << 20;
  const auto begin = reinterpret_cast<uintptr_t>(rows.data());
  const uintptr_t first = (begin + kHugePageBytes - 1) & ~(kHugePageBytes - 1);
  const uintptr_t end = begin + rows.capacity() * sizeof(Row);
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
#endif
}

}  // namespace

LongRun::LongRun(const Scenario& scenario)
    : processes(scenario.slot_count()),
      row_maker_(scenario.events, trace.names),
      cursors_(scenario.slot_count()),
      buffer_(kPollRecordsMax) {}

void LongRun::start(Cluster& cluster) {
  const Settings& settings = cluster.scenario.settings;
  const auto slot_count = static_cast<uint32_t>(processes.size());
  if (!settings.sample_every.is_zero()) {
    cluster.engine.spawn(slot_count, 0, [&] { run_sampler(cluster, samples); });
  }
  if (settings.poll_every.is_zero()) return;
  cluster.engine.spawn(slot_count + 1, 0, [&, slot_count] {
    while (pause_beside_clients(cluster, settings.poll_every.min_ns)) {
      for (uint32_t slot = 0; slot < slot_count; ++slot) poll(cluster, slot);
    }
  });
}

void LongRun::poll(Cluster& cluster, uint32_t slot) {
  if (!cluster.has(WAITLAB_HAS_TRACE)) return;
  for (;;) {
    waitlab_trace_read read = {.records = buffer_.data(), .record_capacity = buffer_.size()};
    waitlab_result result = WAITLAB_ABSENT;
    cluster.engine.call_protected(
        [&] { result = cluster.subject.read_trace(cluster.shared, slot, cursors_[slot], &read); });
    if (result != WAITLAB_OK) return;
    if (read.record_count > buffer_.size()) {
      cluster.history.misconduct.push_back(
          {Misconduct::Kind::kOverran, slot, "read_trace() returns more than fits"});
      cluster.engine.stop();
    }
    record_count_ += read.record_count;
    if (record_count_ > kRecordsMax) cluster.exceed_limit("40,000,000 records");
    cursors_[slot] = read.next;
    if (read.record_count == 0) return;

    std::vector<Row>& rows = rows_of(read.owner_pid);
    make_room(rows, read.record_count, cluster);
    // Scrambling each field of each record would take a tenth of the run.
    uint64_t checksum = 0;
    for (const waitlab_record& record : std::span(buffer_).first(read.record_count)) {
      for (const int64_t field : {record.timestamp_ns, record.value, record.link}) {
        checksum = 31 * checksum + static_cast<uint64_t>(field);
      }
      checksum += uint64_t{record.detail} << 16 | record.kind << 8 | record.scope;
      // A process that turns tracing off and on gets a new ring, which counts from the start.
      if (!rows.empty() && static_cast<int64_t>(record.position) <= rows.back().seq) rows.clear();
      rows.push_back(row_maker_.row_of(record));
    }
    records_digest.add(read.owner_pid, read.first, checksum);
  }
}

std::vector<Row>& LongRun::rows_of(int32_t pid) {
  std::vector<BackendTrace>& backends = trace.backends;
  const auto found = std::partition_point(backends.begin(), backends.end(),
                                          [&](const BackendTrace& it) { return it.pid < pid; });
  if (found != backends.end() && found->pid == pid) return found->rows;
  return backends.insert(found, {.pid = pid})->rows;
}

// Once a backend's pace is known, one allocation does for the rest of the run.
void LongRun::make_room(std::vector<Row>& rows, size_t added_count, const Cluster& cluster) const {
  constexpr size_t kPaceRowsMin = 8192;
  const size_t needed = rows.size() + added_count;
  if (needed <= rows.capacity() || needed < kPaceRowsMin) return;
  const int64_t run_ns = cluster.scenario.settings.run_for.min_ns;
  const auto stretches = static_cast<size_t>(run_ns / (cluster.engine.now_ns() + 1) + 1);
  rows.reserve(std::max(
      2 * needed, std::min(needed * stretches * 5 / 4, size_t{kRecordsMax} / processes.size())));
  ask_for_huge_pages(rows);
}

void LongRun::finish(Cluster& cluster) {
  throttled_period_count = cluster.quota.throttled_period_count();
  if (!cluster.has(WAITLAB_HAS_IO)) return;
  for (const Actor& actor : cluster.scenario.actors) io_cells[actor.backend_type];
  if (cluster.scenario.worker_slot_count() != 0) io_cells[kBackgroundWorkerType];
  for (auto& entry : io_cells) {
    std::vector<waitlab_io_cell>& cells = entry.second;
    cells.resize(WAITLAB_IO_CELLS_MAX);
    size_t count = 0;
    cluster.engine.call_protected(
        [&] { count = cluster.subject.read_io(cluster.shared, entry.first, cells.data()); });
    cells.resize(std::min(count, cells.size()));
  }
}

bool pause_beside_clients(Cluster& cluster, int64_t duration_ns) {
  cluster.spend_budget();
  cluster.engine.block_until(cluster.engine.now_ns() + duration_ns);
  for (uint32_t slot = 0; slot < cluster.scenario.actors.size(); ++slot) {
    if (cluster.engine.is_running(slot)) return true;
  }
  return false;
}

}  // namespace waitlab::sim
