// A collector and its processes on the production platform, with readers that return vectors.
#pragma once

#include <memory>
#include <vector>

#include "hooks/record/recorder.h"

namespace waitlab::record {

inline constexpr uint32_t kReadEvent = 0x0A000001;
inline constexpr uint32_t kLockEvent = 0x03000005;

struct CollectorDeleter {
  void operator()(Collector* collector) const { Collector::destroy(collector); }
};
using CollectorPointer = std::unique_ptr<Collector, CollectorDeleter>;

inline CollectorPointer make_collector(uint32_t ring_capacity = 64, uint32_t max_tranches = 16) {
  return CollectorPointer(Collector::create({.slot_count = 4,
                                             .ring_capacity = ring_capacity,
                                             .max_tranches = max_tranches,
                                             .io_bucket_count = WAITLAB_BUCKET_COUNT}));
}

struct NativeProcess {
  NativeProcess(Collector& collector, waitlab_level level, uint32_t slot = 0,
                waitlab_owner who = {100, 1})
      : owner(who), recorder(collector, {slot, who, 1, &wait_word, &state}) {
    recorder.set_level(level);
    recorder.safe_point();
  }

  void start(uint32_t event) { recorder.wait_point().start(event); }
  void end() { recorder.wait_point().end(); }
  void wait(uint32_t event) {
    start(event);
    end();
  }

  volatile uint32_t wait_word = 0;
  waitlab_server_state state{};
  waitlab_owner owner;
  Recorder recorder;
};

struct TraceCopy {
  TraceCopy(const RingSlot& slot, waitlab_cursor from = {}, size_t limit = 1024) : records(limit) {
    read = {.records = records.data(), .record_capacity = limit};
    result = slot.read(from, read);
    records.resize(read.record_count);
  }

  std::vector<waitlab_record> records;
  waitlab_trace_read read{};
  waitlab_result result;
};

struct StatisticsCopy {
  StatisticsCopy(const Statistics& statistics, waitlab_owner owner) : rows(kFlatEventCount + 16) {
    read.rows = rows.data();
    result = statistics.read(owner, read);
    rows.resize(result == WAITLAB_OK ? read.row_count : 0);
  }

  std::vector<waitlab_event_statistics> rows;
  waitlab_statistics_read read{};
  waitlab_result result;
};

}  // namespace waitlab::record
