#include "sim/model/reader.h"

#include "sim/history/describe.h"

namespace waitlab::sim {
namespace {

// How often a reader tries when a writer is in its way. In a proof, each try would multiply the
// executions, and shows no more than a second line of the scenario does.
int attempts_max(const Cluster& cluster) { return cluster.engine.is_causal() ? 1 : 3; }

}  // namespace

// Each thread keeps these from run to run, since they are large and a subject fills few rows.
template <typename Row>
std::span<Row> Reader::buffer_of(size_t size) const {
  static std::array<std::vector<Row>, Scheduler::kThreadsMax> buffers;
  std::vector<Row>& buffer = buffers[cluster_.engine.current_thread()];
  if (buffer.size() < size) buffer = std::vector<Row>(size);
  // From its end, so that a sanitizer sees an overrun.
  return std::span(buffer).last(size);
}

template <typename Row>
std::vector<Row> Reader::take(std::span<Row> buffer, size_t count, const char* function) {
  if (count <= buffer.size()) return {buffer.data(), buffer.data() + count};
  cluster_.log(
      Misconduct{"memory-safe", kNobody, std::string(function) + "() returns more than fits"});
  cluster_.engine.stop();
}

template <typename What>
What* Reader::visit(uint32_t slot, What what, absl::FunctionRef<waitlab_result()> work) {
  cluster_.spend_budget();
  cluster_.mark(Operation::Kind::kEnterRead);
  const uint32_t reader = process_ != nullptr ? process_->slot() : kNobody;
  const size_t index =
      cluster_.log(Visit{std::move(what), reader, slot, cluster_.ticks.begin(reader)});
  const uint32_t stale_before = cluster_.engine.stale_load_count();
  const auto make = [&] {
    last_result_ = work();
    leave_subject();
  };
  process_ != nullptr ? process_->visit(make) : void(cluster_.engine.call_protected(make));
  cluster_.mark(Operation::Kind::kLeaveRead);
  auto& made = cluster_.logged<Visit>(index);
  made.result = last_result_;
  made.saw_stale = cluster_.engine.stale_load_count() != stale_before;
  cluster_.ticks.end(reader, made.when);
  if (last_result_ != WAITLAB_OK && cluster_.engine.keeps_account()) {
    constexpr std::array kResults = {"OK", "ABSENT", "BUSY", "INVALID"};
    const auto result = static_cast<size_t>(last_result_);
    cluster_.engine.remark(std::string("returns ") +
                           (result < kResults.size() ? kResults[result] : "no known result"));
  }
  return last_result_ == WAITLAB_OK ? &std::get<What>(made.what) : nullptr;
}

template <typename What>
void Reader::tell(const What& got) const {
  if (!cluster_.engine.keeps_account()) return;
  for (std::string& line : describe(got, cluster_.scenario.events)) {
    cluster_.engine.remark(std::move(line));
  }
}

size_t Reader::row_capacity() const { return 560 + cluster_.scenario.settings.max_tranches; }

visit::Trace* Reader::read_trace(uint32_t slot, waitlab_cursor from, uint32_t limit) {
  if (!cluster_.has(WAITLAB_HAS_TRACE)) return nullptr;
  if (is_own(slot)) process_->flush();
  // No call writes more than two records; the rest is room for what is written meanwhile.
  const uint32_t written_max = 2 * cluster_.ticks.call_count(slot) + 64;
  const auto records = buffer_of<waitlab_record>(
      limit != 0 ? limit : std::min(written_max, cluster_.scenario.settings.ring_records + 1));
  waitlab_trace_read read = {.records = records.data(), .record_capacity = records.size()};
  visit::Trace* got = visit(slot, visit::Trace{from}, [&] {
    return cluster_.subject.read_trace(cluster_.shared, slot, from, &read);
  });
  if (got == nullptr) return nullptr;
  read.records = nullptr;
  *got = {from, read, take(records, read.record_count, "read_trace")};
  tell(*got);
  return got;
}

// A workload polls, as a monitoring tool would. A short run reads each ring once, whole.
void Reader::keep_trace(uint32_t slot) {
  constexpr uint32_t kPollRecordsMax = 2048;
  if (!cluster_.scenario.is_workload()) {
    if (visit::Trace* got = read_trace(slot, {}, 0)) got->is_kept = true;
    return;
  }
  while (visit::Trace* got = read_trace(slot, cluster_.kept_cursors[slot], kPollRecordsMax)) {
    got->is_kept = true;
    cluster_.kept_cursors[slot] = got->read.next;
    if (got->records.size() < kPollRecordsMax) return;
  }
}

void Reader::sweep() {
  if (!cluster_.has(WAITLAB_HAS_ORPHANS)) return;
  visit(0, visit::Sweep{}, [&] {
    return cluster_.subject.sweep_orphans(cluster_.shared) != 0 ? WAITLAB_OK : WAITLAB_ABSENT;
  });
}

void Reader::read_statistics(uint32_t slot) {
  if (!cluster_.has(WAITLAB_HAS_STATISTICS)) return;
  if (is_own(slot)) process_->flush();
  const waitlab_owner owner = cluster_.tenants[slot].read().owner;
  const auto rows = buffer_of<waitlab_event_statistics>(row_capacity());
  for (int attempt = 0; owner.pid != 0 && attempt < attempts_max(cluster_); ++attempt) {
    waitlab_statistics_read read = {.rows = rows.data()};
    visit::Statistics* got = visit(slot, visit::Statistics{owner}, [&] {
      return cluster_.subject.read_statistics(cluster_.shared, slot, owner, &read);
    });
    read.rows = nullptr;
    if (got != nullptr) tell(*got = {owner, read, take(rows, read.row_count, "read_statistics")});
    if (last_result_ != WAITLAB_BUSY) return;
  }
}

void Reader::request_reset(uint32_t slot, bool of_earliest) {
  if (!cluster_.has(WAITLAB_HAS_RESETS)) return;
  if (is_own(slot)) return process_->reset_own();
  const Tenant& entry = cluster_.tenants[slot].read();
  if (entry.owner.pid == 0) return;
  const waitlab_owner owner = of_earliest ? entry.first_owner : entry.owner;
  visit(slot, visit::Reset{owner},
        [&] { return cluster_.subject.request_reset(cluster_.shared, slot, owner), WAITLAB_OK; });
}

void Reader::request_reset_of_all() {
  if (!cluster_.has(WAITLAB_HAS_RESETS)) return;
  visit(0, visit::Reset{},
        [&] { return cluster_.subject.request_reset_of_all(cluster_.shared), WAITLAB_OK; });
}

void Reader::read_totals(uint32_t slot) {
  if (!cluster_.has(WAITLAB_HAS_TOTALS)) return;
  if (is_own(slot)) process_->flush();
  const auto rows = buffer_of<waitlab_event_total>(row_capacity());
  for (int attempt = 0; attempt < attempts_max(cluster_); ++attempt) {
    waitlab_totals_read read = {.rows = rows.data()};
    visit::Totals* got = visit(slot, visit::Totals{}, [&] {
      return cluster_.subject.read_totals(cluster_.shared, slot, &read);
    });
    read.rows = nullptr;
    if (got != nullptr) tell(*got = {read, take(rows, read.row_count, "read_totals")});
    if (last_result_ != WAITLAB_BUSY) return;
  }
}

void Reader::reset_totals(uint32_t slot) {
  if (!cluster_.has(WAITLAB_HAS_TOTALS)) return;
  waitlab_totals_read scratch = {.rows = buffer_of<waitlab_event_total>(row_capacity()).data()};
  visit(slot, visit::ResetTotals{},
        [&] { return cluster_.subject.reset_totals(cluster_.shared, slot, &scratch); });
}

void Reader::read_io(uint32_t backend_type) {
  if (!cluster_.has(WAITLAB_HAS_IO)) return;
  const auto cells = buffer_of<waitlab_io_cell>(WAITLAB_IO_CELLS_MAX);
  size_t count = 0;
  visit::Io* got = visit(0, visit::Io{backend_type}, [&] {
    count = cluster_.subject.read_io(cluster_.shared, backend_type, cells.data());
    return WAITLAB_OK;
  });
  got->cells = take(cells, count, "read_io");
  tell(*got);
}

void Reader::reset_io() {
  if (!cluster_.has(WAITLAB_HAS_IO)) return;
  visit(0, visit::ResetIo{},
        [&] { return cluster_.subject.reset_io(cluster_.shared), WAITLAB_OK; });
}

}  // namespace waitlab::sim
