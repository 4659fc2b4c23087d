#include "sim/model/waiter.h"

#include "sim/model/backend.h"

namespace waitlab::sim {
namespace {

constexpr uint32_t kWalWriteLock = event_code("LWLock", "WALWrite");
constexpr uint32_t kWalWrite = event_code("IO", "WalWrite");
constexpr uint32_t kWalSync = event_code("IO", "WalSync");
constexpr uint32_t kDataFileRead = event_code("IO", "DataFileRead");
constexpr uint32_t kAnyLock = event_code("Lock", "relation");
constexpr waitlab_io_kind kWalWriteIo = {.object = 2, .context = 3, .operation = 7};
constexpr waitlab_io_kind kWalSyncIo = {.object = 2, .context = 3, .operation = 1};
constexpr waitlab_io_kind kRelationReadIo = {.object = 0, .context = 3, .operation = 6};

// PostgreSQL offers its counts after every transaction, and is nearly always told that it is too
// soon. The model asks less often.
constexpr int64_t kIoFlushDelayNs = 100'000'000;

bool same_class(uint32_t a, uint32_t b) { return a >> 24 == b >> 24; }

}  // namespace

void Waiter::start_statement_timer() {
  if (statement_timeout_ns == 0 || statement_deadline_ns_ != kForever) return;
  statement_deadline_ns_ = now_ns() + statement_timeout_ns;
}

void Waiter::check_for_interrupts() {
  if (!holding_interrupts && now_ns() >= statement_deadline_ns_) time_out("57014");
}

void Waiter::time_out(const char* sqlstate) {
  backend_.socket.set_latch();  // The timer's signal does.
  throw SqlError{sqlstate};
}

void Waiter::wait(uint32_t event, int64_t duration_ns) {
  cluster_.spend_budget();
  check_for_interrupts();
  // Nothing cuts short a system call or the wait for an LWLock.
  const bool on_latch = !same_class(event, kWalSync) && !same_class(event, kWalWriteLock);
  const bool cuttable = on_latch && !holding_interrupts;
  const bool is_lock = cuttable && same_class(event, kAnyLock) && lock_timeout_ns != 0;
  const int64_t left_ns = cuttable ? statement_deadline_ns_ - now_ns() : kForever;
  const int64_t spent_ns = std::min({duration_ns, left_ns, is_lock ? lock_timeout_ns : kForever});
  // A stated ClientRead is idle time if it comes as the backend is between messages.
  const Label label = process_.label;
  if (event == WAITLAB_CLIENT_READ && process_.state.reading && session_.frame_count() == 0) {
    process_.label = {kIdleInTransaction};
  }
  event == 0 ? compute(spent_ns) : session_.wait(event, spent_ns);
  process_.label = label;
  check_for_interrupts();
  if (is_lock && spent_ns == lock_timeout_ns) time_out("55P03");
}

void Waiter::compute(int64_t duration_ns) {
  if (cluster_.scenario.settings.cpu_quota.is_zero()) return process_.clock.sleep(duration_ns);
  while (duration_ns > 0) {
    cluster_.spend_budget();
    process_.await_cpu();
    const int64_t slice_ns = cluster_.quota.write().take(now_ns(), duration_ns);
    process_.clock.sleep(slice_ns);
    duration_ns -= slice_ns;
  }
}

void Waiter::do_io(uint32_t event, waitlab_io_kind kind, Duration service, bool reaches_disk) {
  const int64_t start_ns = now_ns();
  int64_t duration_ns = cluster_.draw(service);
  if (!cluster_.scenario.is_workload()) return session_.wait(event, duration_ns);
  if (reaches_disk) duration_ns = cluster_.disk.write()->serve(start_ns, duration_ns) - start_ns;
  session_.wait(event, duration_ns);
  process_.count_io(io_code(kind), 1, now_ns() - start_ns);
  io_flush_due_ns_ = std::min(io_flush_due_ns_, start_ns + kIoFlushDelayNs);
}

void Waiter::flush_io_if_due() {
  if (now_ns() < io_flush_due_ns_) return;
  io_flush_due_ns_ = kForever;
  process_.flush_io(/*force=*/false);
}

// One index lookup, which looks for a cancellation only once it has found its row.
void Waiter::read_pages(const action::Read& read) {
  const Settings& settings = cluster_.scenario.settings;
  check_for_interrupts();
  for (uint32_t page = 0; page < read.times; ++page) {
    cluster_.spend_budget();
    if (cluster_.choices.write().chance(read.buffered, 100)) continue;
    const bool cached = cluster_.choices.write().chance(read.cached, 100);
    do_io(kDataFileRead, kRelationReadIo, cached ? settings.cached_read : settings.disk_read,
          !cached);
  }
  check_for_interrupts();
}

void Waiter::flush_wal() {
  SharedState<WriteAheadLog>& wal = cluster_.wal;
  const uint64_t commit_record = ++wal.write().inserted;
  while (wal.read().flushed < commit_record) {
    if (wal.read().being_flushed) {
      const uint64_t flushed_before = wal.read().flushed;
      wal.write().waiters.push_back(process_.slot());
      session_.start_wait(kWalWriteLock);
      while (wal.read().flushed == flushed_before) cluster_.engine.block_until(kForever);
      process_.end_wait();
      continue;
    }
    wal.write().being_flushed = true;
    const uint64_t written = wal.read().inserted;
    do_io(kWalWrite, kWalWriteIo, cluster_.scenario.settings.wal_write, /*reaches_disk=*/false);
    do_io(kWalSync, kWalSyncIo, cluster_.scenario.settings.wal_sync, /*reaches_disk=*/true);
    WAITLAB_CHECK(wal.read().flushed < written);
    wal.write().flushed = written;
    wal.write().being_flushed = false;
    wake(std::exchange(wal.write().waiters, {}));
  }
}

}  // namespace waitlab::sim
