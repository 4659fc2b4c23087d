// Looks at every process once in each period, as pg_wait_sampling does. It reads only the published
// wait and what pg_stat_activity shows, so it sees untimed waits too.
#pragma once

#include <map>
#include <string_view>
#include <tuple>

#include "sim/server/process.h"

namespace waitlab::sim {

// The fields after `event` keep their defaults unless the workload groups by them.
struct SampleGroup {
  uint32_t event = 0;  // 0 is no wait: the CPU, or the queue for it.
  uint32_t backend_type = 0;
  std::string_view state;
  bool in_transaction = false;
  bool in_query = false;
  int64_t query_id = 0;

  [[nodiscard]] auto fields() const {
    return std::tie(event, backend_type, state, in_transaction, in_query, query_id);
  }
  bool operator<(const SampleGroup& other) const { return fields() < other.fields(); }
};

struct Samples {
  std::map<SampleGroup, uint64_t> counts;
  std::map<uint32_t, uint64_t> distinct_waits;  // By event: those that were seen at least once.
};

// Runs as a thread until every client has left.
void run_sampler(Cluster& cluster, Samples& samples);

}  // namespace waitlab::sim
