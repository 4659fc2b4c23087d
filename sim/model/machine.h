// What a workload's processes compete for besides locks: one disk and a CPU quota. Neither has a
// thread. Each says when something will be done, and the caller sleeps until then.
#pragma once

#include <functional>
#include <queue>

#include "sim/model/draw.h"

namespace waitlab::sim {

// Serves requests in order of arrival, on whichever channel is free first. Each rival stands for
// another program that asks for a read as soon as its last one is done.
class Disk {
 public:
  // `spend_budget` is called for each thing that happens unasked.
  Disk(const Settings& settings, Choices choices, std::function<void()> spend_budget);

  // When a request that arrives now will be done.
  int64_t serve(int64_t now_ns, int64_t service_ns);

 private:
  using Times = std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>>;

  int64_t enqueue(int64_t arrival_ns, int64_t service_ns);

  const Settings& settings_;
  Choices choices_;
  std::function<void()> spend_budget_;
  Times channels_free_ns_;
  Times rivals_due_ns_;
  int64_t stall_end_ns_ = 0;
  int64_t next_stall_ns_ = INT64_MAX;
};

// A cgroup's limit: once a period's CPU time is used up, no process runs until the next period.
class CpuQuota {
 public:
  static constexpr int64_t kPeriodNs = 100'000'000;

  // 0 is no limit.
  explicit CpuQuota(int64_t quota_ns) : quota_ns_(quota_ns) {}

  [[nodiscard]] bool is_set() const { return quota_ns_ != 0; }
  // Until when a process that wants to run now is held back; `now_ns` if it is not.
  [[nodiscard]] int64_t runnable_at(int64_t now_ns) const {
    return now_ns >= spent_at_ns_ && now_ns < period_end_ns_ ? period_end_ns_ : now_ns;
  }
  // Grants a slice of `wanted_ns`, which is empty if the quota is used up. REQUIRES: is_set().
  int64_t take(int64_t now_ns, int64_t wanted_ns);
  [[nodiscard]] uint64_t throttled_period_count() const { return throttled_period_count_; }

 private:
  const int64_t quota_ns_;
  int64_t period_end_ns_ = 0;
  int64_t left_ns_ = 0;
  int64_t spent_at_ns_ = INT64_MAX;
  uint64_t throttled_period_count_ = 0;
};

}  // namespace waitlab::sim
