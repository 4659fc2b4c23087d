// The few rows that refer to a marker far behind them, or in another backend. Knowing of those in
// advance, the exact rule can forget every other marker soon after it has passed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "hooks/trace/trace_source.h"

namespace waitlab {

// It takes rows in any order.
class Forecast final : public RowSink {
 public:
  static constexpr uint64_t kUsualReach = 1024;

  // A link over at most `reach` seqs needs no forecast.
  explicit Forecast(uint64_t reach = kUsualReach) : reach_(reach) {}

  void take(int32_t pid, const Row& row) override {
    // A WorkerStart holds the leader's pid as its depth, and the execution's seq as its query id.
    if (row.kind == RecordKind::kWorkerStart) led_executions_.emplace(row.depth, row.value);
    if (row.link == kNoLink || row.link > row.seq || is_near(row.link, row.seq)) return;
    int64_t& last_seq = last_far_links_.try_emplace({pid, row.link}, row.seq).first->second;
    last_seq = std::max(last_seq, row.seq);
  }
  void end_backend(int32_t /*pid*/) override {}

  // REQUIRES: earlier_seq <= seq.
  [[nodiscard]] bool is_near(int64_t earlier_seq, int64_t seq) const {
    return static_cast<uint64_t>(seq) - static_cast<uint64_t>(earlier_seq) <= reach_;
  }
  [[nodiscard]] bool has_far_link_after(int32_t pid, int64_t anchor_seq, int64_t seq) const {
    const auto found = last_far_links_.find({pid, anchor_seq});
    return found != last_far_links_.end() && found->second > seq;
  }
  [[nodiscard]] bool has_workers(int32_t pid, int64_t execution_seq) const {
    return led_executions_.contains({pid, execution_seq});
  }

 private:
  using Anchor = std::pair<int32_t, int64_t>;  // A pid and a seq.

  uint64_t reach_;
  std::map<Anchor, int64_t> last_far_links_;  // The seq of the last row with that link.
  std::set<Anchor> led_executions_;
};

}  // namespace waitlab
