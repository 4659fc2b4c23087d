// What a workload keeps in place of a History, which would not fit in memory: the rings as a
// monitoring tool would poll them, the sampler's counts, and the latencies that clients saw.
#pragma once

#include "sim/server/row_maker.h"
#include "sim/server/sampler.h"

namespace waitlab::sim {

class LongRun {
 public:
  static constexpr uint32_t kWorkMax = 500'000'000;
  static constexpr uint64_t kRecordsMax = 40'000'000;

  // The scenario must be unfolded, and outlive this.
  explicit LongRun(const Scenario& scenario);

  // Starts the sampler's and the poller's threads.
  void start(Cluster& cluster);
  // Adds to the trace whatever is new in this slot's ring.
  void poll(Cluster& cluster, uint32_t slot);
  // Once every thread has ended.
  void finish(Cluster& cluster);

  std::vector<const Process*> processes;  // By slot; null while it is free.

  Trace trace;
  Digest records_digest;
  Samples samples;
  std::map<uint32_t, uint64_t> wait_counts;  // By event, whether it is timed or not.
  // Of the first client's copies, each from the moment that its lap was due.
  std::vector<int64_t> latencies_ns;
  std::map<uint32_t, std::vector<waitlab_io_cell>> io_cells;  // By backend type.
  uint64_t throttled_period_count = 0;
  // When the run had made as many calls as a short one can afford to keep and to check.
  int64_t opening_ns = kForever;

 private:
  std::vector<Row>& rows_of(int32_t pid);
  void make_room(std::vector<Row>& rows, size_t added_count, const Cluster& cluster) const;

  RowMaker row_maker_;
  std::vector<waitlab_cursor> cursors_;  // By slot.
  std::vector<waitlab_record> buffer_;
  uint64_t record_count_ = 0;
};

// For a thread that watches the server. Sleeps, and returns whether any client is still there.
bool pause_beside_clients(Cluster& cluster, int64_t duration_ns);

}  // namespace waitlab::sim
