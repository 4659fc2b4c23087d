#include "sim/model/machine.h"

#include <algorithm>

namespace waitlab::sim {

Disk::Disk(const Settings& settings, Choices choices, std::function<void()> spend_budget)
    : settings_(settings),
      choices_(choices),
      spend_budget_(std::move(spend_budget)),
      channels_free_ns_({}, std::vector<int64_t>(settings.disk_channels)),
      rivals_due_ns_({}, std::vector<int64_t>(settings.disk_rivals)) {
  if (settings.disk_stall.is_zero() || settings.disk_stall_every.is_zero()) return;
  next_stall_ns_ = draw(choices_, settings.disk_stall_every);
}

int64_t Disk::serve(int64_t now_ns, int64_t service_ns) {
  // Rivals matter only to those who come after them, so they are caught up with here.
  while (!rivals_due_ns_.empty() && rivals_due_ns_.top() <= now_ns) {
    spend_budget_();
    const int64_t due_ns = rivals_due_ns_.top();
    rivals_due_ns_.pop();
    rivals_due_ns_.push(enqueue(due_ns, draw(choices_, settings_.disk_read)));
  }
  return enqueue(now_ns, service_ns);
}

int64_t Disk::enqueue(int64_t arrival_ns, int64_t service_ns) {
  int64_t start_ns = std::max(arrival_ns, channels_free_ns_.top());
  while (next_stall_ns_ <= start_ns) {
    spend_budget_();
    stall_end_ns_ = next_stall_ns_ + draw(choices_, settings_.disk_stall);
    next_stall_ns_ = stall_end_ns_ + draw(choices_, settings_.disk_stall_every);
  }
  start_ns = std::max(start_ns, stall_end_ns_);
  channels_free_ns_.pop();
  channels_free_ns_.push(start_ns + service_ns);
  return start_ns + service_ns;
}

int64_t CpuQuota::take(int64_t now_ns, int64_t wanted_ns) {
  // Short enough that processes which run side by side share what is left.
  constexpr int64_t kSliceNsMax = 1'000'000;
  if (now_ns >= period_end_ns_) {
    period_end_ns_ = (now_ns / kPeriodNs + 1) * kPeriodNs;
    left_ns_ = quota_ns_;
    spent_at_ns_ = INT64_MAX;
  }
  const int64_t slice_ns = std::min({wanted_ns, left_ns_, kSliceNsMax});
  left_ns_ -= slice_ns;
  if (left_ns_ == 0) {
    if (spent_at_ns_ == INT64_MAX) ++throttled_period_count_;
    spent_at_ns_ = std::min(spent_at_ns_, now_ns + slice_ns);
  }
  return slice_ns;
}

}  // namespace waitlab::sim
