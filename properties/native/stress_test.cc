// The collector on real threads, and under real signals. CI also runs these under ThreadSanitizer.
//
// Each record says where it belongs: the event of a ring's nth wait is a function of n and of the
// owner's pid. So a reader can check every record alone. The tests run for a count of operations,
// never for a time.
#include <gtest/gtest.h>
#include <sys/time.h>

#include <csignal>
#include <numeric>
#include <thread>

#include "properties/native/native_process.h"

namespace waitlab::record {
namespace {

uint32_t event_at(int32_t pid, uint64_t position) {
  return 0x0A000000 + static_cast<uint32_t>(static_cast<uint64_t>(pid) % 16 * 8 + position % 7);
}

void live_many_lives(Collector& collector, uint32_t slot, std::atomic<int32_t>& published_pid,
                     const std::atomic<bool>& done) {
  // Relaxed, throughout this file: these flags carry no data, and must lend the collector no order.
  for (int32_t pid = 1; !done.load(std::memory_order_relaxed); ++pid) {
    NativeProcess process(collector, WAITLAB_TRACE, slot, {pid, pid});
    published_pid.store(pid, std::memory_order_relaxed);
    for (uint64_t position = 0; position < 3000; ++position) {
      process.wait(event_at(pid, position));
      process.recorder.count_io({0, 3, 6}, 1, position);
      if (position % 512 == 0) process.recorder.flush_io(position % 1024 == 0);
    }
    process.recorder.exit();
  }
}

uint64_t check_trace(const RingSlot& slot, waitlab_cursor& cursor) {
  const TraceCopy copy(slot, cursor, 16);
  if (copy.result != WAITLAB_OK) return 0;
  EXPECT_EQ(copy.read.next.position - copy.read.first, copy.records.size() + copy.read.lost_count);
  int64_t previous_end_ns = 0;
  for (const waitlab_record& record : copy.records) {
    EXPECT_EQ(record.detail, event_at(copy.read.owner_pid, record.position));
    EXPECT_GE(record.timestamp_ns - record.value, previous_end_ns);
    previous_end_ns = record.timestamp_ns;
  }
  cursor = copy.read.next;
  return copy.records.size();
}

TEST(Stress, ReadersOnRealThreadsSeeOnlyWholeRecordsAndTheirOwnersRows) {
  const CollectorPointer collector = make_collector(/*ring_capacity=*/8);
  std::atomic<bool> done = false;
  std::array<std::atomic<int32_t>, 2> pids{};
  std::vector<std::thread> writers;
  for (uint32_t slot = 0; slot < pids.size(); ++slot) {
    writers.emplace_back([&, slot] { live_many_lives(*collector, slot, pids[slot], done); });
  }
  std::array<waitlab_cursor, 2> cursors{};
  std::vector<waitlab_event_total> totals(kFlatEventCount + 16);
  uint64_t record_count = 0;
  uint64_t row_count = 0;
  for (uint32_t round = 0; (record_count < 4000 || row_count < 4000) && !HasFailure(); ++round) {
    Slot& slot = collector->slot(round % 2);
    record_count += check_trace(slot.ring, cursors[round % 2]);
    const int32_t pid = pids[round % 2].load(std::memory_order_relaxed);
    for (const waitlab_event_statistics& row : StatisticsCopy(slot.statistics, {pid, pid}).rows) {
      EXPECT_EQ(row.event / 8, event_at(pid, 0) / 8);
      ++row_count;
    }
    waitlab_totals_read read = {.rows = totals.data()};
    EXPECT_NE(round % 7 == 0 ? slot.ledger.reset(read) : slot.ledger.read(read), WAITLAB_INVALID);
    if (round % 5 == 0) slot.statistics.request_reset({pid, pid});
    if (round % 63 == 0) collector->sweep_orphans();
    if (round % 101 == 0) collector->io_histograms().reset();
  }
  done.store(true, std::memory_order_relaxed);
  for (std::thread& writer : writers) writer.join();
}

NativeProcess* signalled_process = nullptr;
std::atomic<uint32_t> handled_count = 0;

void wait_in_handler(int /*signal*/) {
  const int saved_errno = errno;
  signalled_process->wait(kLockEvent);
  errno = saved_errno;
  handled_count.fetch_add(1, std::memory_order_relaxed);
}

// A signal can cost the wait that it interrupts, or its own, but never both and never more.
TEST(Stress, RealSignalsThatWaitLoseAtMostOneWaitEach) {
  const CollectorPointer collector = make_collector();
  NativeProcess process(*collector, WAITLAB_TRACE);
  signalled_process = &process;
  handled_count = 0;
  struct sigaction action = {};
  action.sa_handler = wait_in_handler;
  sigaction(SIGALRM, &action, nullptr);
  const itimerval every_20_us = {{0, 20}, {0, 20}};
  setitimer(ITIMER_REAL, &every_20_us, nullptr);
  uint64_t wait_count = 0;
  uint64_t changed_errno_count = 0;
  for (; handled_count.load(std::memory_order_relaxed) < 5000; ++wait_count) {
    errno = EINTR;
    process.wait(kReadEvent);
    changed_errno_count += errno != EINTR ? 1 : 0;
  }
  const itimerval never = {};
  setitimer(ITIMER_REAL, &never, nullptr);
  std::signal(SIGALRM, SIG_IGN);
  process.recorder.flush();

  EXPECT_EQ(changed_errno_count, 0U);
  uint64_t call_count = 0;
  for (const waitlab_event_statistics& row :
       StatisticsCopy(collector->slot(0).statistics, process.owner).rows) {
    EXPECT_EQ(std::accumulate(row.buckets, row.buckets + WAITLAB_BUCKET_COUNT, uint64_t{0}),
              row.calls);
    EXPECT_LE(row.calls, row.event == kReadEvent ? wait_count : handled_count.load());
    call_count += row.calls;
  }
  EXPECT_GE(call_count, wait_count);
  EXPECT_EQ(TraceCopy(collector->slot(0).ring).read.next.position, call_count);
  signalled_process = nullptr;
}

}  // namespace
}  // namespace waitlab::record
