// What a backend does under load: its client's laps, the CPU, the disk, runs of rows, truncation.
#include "hooks/trace/event_classes.h"
#include "sim/server/backend.h"
#include "sim/server/long_run.h"

namespace waitlab::sim {
namespace {

constexpr uint32_t kDataFileRead = event_code("IO", "DataFileRead");
constexpr uint32_t kDataFileTruncate = event_code("IO", "DataFileTruncate");
constexpr uint32_t kVacuumTruncate = event_code("Timeout", "VacuumTruncate");
constexpr uint32_t kRelationRead = io_code({.object = 0, .context = 3, .operation = 6});

// As in PostgreSQL's access/heap/vacuumlazy.c.
constexpr int64_t kTruncateCheckNs = 20'000'000;
constexpr int64_t kTruncateRetryNs = 50'000'000;
constexpr uint32_t kTruncateRetriesMax = 100;

// PostgreSQL offers its counts after every transaction, and is nearly always told that it is too
// soon. The model asks less often.
constexpr int64_t kIoFlushDelayNs = 100'000'000;

// A call takes far more time to keep and to check than to make.
constexpr uint32_t kOpeningWork = 50'000;

}  // namespace

// A copy that is free takes its client's next arrival, however late that makes it, as in pgbench.
void Backend::begin_lap() {
  cluster_.spend_budget();
  const int64_t free_ns = process_.now_ns() + pause_ns_.value_or(0);
  lap_due_ns_ = free_ns;
  if (!repeat_->duration.is_zero()) {
    Arrivals& arrivals = cluster_.arrivals[cluster_.scenario.actors[process_.slot()].copy_of];
    lap_due_ns_ = arrivals.last_ns += draw(arrivals.choices, repeat_->duration);
  }
  const int64_t start_ns = std::max(free_ns, lap_due_ns_);
  if (start_ns >= cluster_.scenario.settings.run_for.min_ns) {
    repeat_ = nullptr;
    input_ = {};
    return;
  }
  pause_ns_ = start_ns - process_.now_ns();
  const std::vector<Step>& steps = cluster_.scenario.actors[process_.slot()].steps;
  input_ = {repeat_ + 1, steps.data() + steps.size()};
  lap_has_message_ = false;
}

// Returns whether the client has anything left to do.
bool Backend::next_lap() {
  if (repeat_ == nullptr || !lap_has_message_) return false;
  const int64_t round_trip_ns = cluster_.draw(cluster_.scenario.settings.round_trip);
  if (LongRun* long_run = cluster_.long_run) {
    if (cluster_.scenario.actors[process_.slot()].copy_of == 0) {
      long_run->latencies_ns.push_back(process_.now_ns() + round_trip_ns - lap_due_ns_);
    }
    if (cluster_.work_count > kOpeningWork) {
      long_run->opening_ns = std::min(long_run->opening_ns, process_.now_ns());
    }
  }
  pause_ns_ = pause_ns_.value_or(0) + round_trip_ns;
  begin_lap();
  return !input_.empty();
}

void Backend::compute(int64_t duration_ns) {
  if (!cluster_.quota.is_set()) return process_.sleep(duration_ns);
  while (duration_ns > 0) {
    cluster_.spend_budget();
    process_.await_cpu();
    const int64_t slice_ns = cluster_.quota.take(process_.now_ns(), duration_ns);
    process_.sleep(slice_ns);
    duration_ns -= slice_ns;
  }
}

void Backend::do_io(uint32_t event, uint32_t io, Duration service, bool reaches_disk) {
  const int64_t start_ns = process_.now_ns();
  int64_t duration_ns = cluster_.draw(service);
  if (reaches_disk && cluster_.disk) {
    duration_ns = cluster_.disk->serve(start_ns, duration_ns) - start_ns;
  }
  session_.wait(event, duration_ns);
  if (!cluster_.scenario.is_workload()) return;
  process_.count_io(io, 1, process_.now_ns() - start_ns);
  io_flush_due_ns_ = std::min(io_flush_due_ns_, start_ns + kIoFlushDelayNs);
}

// One index lookup, which looks for a cancellation only once it has found its row.
void Backend::read_pages(const Step& action) {
  const Settings& settings = cluster_.scenario.settings;
  check_for_interrupts();
  for (uint32_t page = 0; page < action.times; ++page) {
    cluster_.spend_budget();
    if (cluster_.choices.chance(action.count, 100)) continue;
    const bool cached = cluster_.choices.chance(action.option, 100);
    do_io(kDataFileRead, kRelationRead, cached ? settings.cached_read : settings.disk_read,
          !cached);
  }
  check_for_interrupts();
}

void Backend::lock_rows(const Step& action) {
  const uint32_t first =
      action.count + (action.option == 0 ? 0 : cluster_.choices.below(action.option + 1));
  for (uint32_t row = first; row < first + action.times; ++row) {
    cluster_.spend_budget();
    acquire(cluster_.locks.find(action.name, row), /*exclusive=*/true, /*is_row=*/true);
    if (!action.duration.is_zero()) stated_wait(0, cluster_.draw(action.duration));
  }
}

// Vacuum never queues for the exclusive lock. While it has it, it checks pages until it notices a
// waiter, cuts off those that it has checked, and lets go.
void Backend::truncate(const Statement& vacuum, const Step& action) {
  LockTable::Lock& lock = cluster_.locks.find(vacuum.table, LockTable::kWholeTable);
  const auto is_free = [&] {
    process_.sleep(0);
    return lock.queue.empty() &&
           std::all_of(lock.holders.begin(), lock.holders.end(),
                       [&](LockTable::Claim holder) { return holder.thread == process_.slot(); });
  };
  for (int64_t left_ns = cluster_.draw(action.duration); left_ns > 0;) {
    for (uint32_t retries = 0; !is_free(); ++retries) {
      if (retries == kTruncateRetriesMax) return;
      stated_wait(kVacuumTruncate, kTruncateRetryNs);
    }
    const size_t lock_count = transaction_.locks.size();
    acquire(lock, /*exclusive=*/true, /*is_row=*/false);
    do {
      stated_wait(0, std::min(left_ns, kTruncateCheckNs));
      left_ns -= kTruncateCheckNs;
    } while (left_ns > 0 && lock.queue.empty());
    stated_wait(kDataFileTruncate, cluster_.draw(cluster_.scenario.settings.file_truncate));
    release_locks(lock_count);
  }
}

}  // namespace waitlab::sim
